//! A project's domains, and lok8s's checks of their own files: specs, addons, targets, secrets and services.

pub(crate) mod bootstrap;
pub(crate) mod layout;
pub(crate) mod secrets;
pub(crate) mod services;
pub(crate) mod spec;

use std::sync::Arc;

use lockgate_project::{Domain, Project, Target, discover, kustomization_file};

use crate::Gate;
use crate::audit::cluster::Cluster;
use crate::claims::Owner;
use crate::fields::Fields;
use crate::files::{File, Files, join};
use crate::notes::{Notes, Sheet};
use crate::unit::{Examiner, Setting};

/// The checks that concern no one domain.
pub(crate) fn lint_project(project: &Project) -> (Owner, Notes) {
    let (files, mut notes) = (Files(&project.bounds), Notes::default());
    let root = files.name(&project.root);
    layout::subdomains(project, &mut notes);
    layout::project_file(files, &root, &mut notes);
    services::check(files, &root, &mut notes);
    (Owner::Settings(root), notes)
}

/// Examines a domain's settings, and all that it would deploy.
pub(crate) fn examine(examiner: Examiner, project: &Project, domain: &Domain) -> [(Owner, Notes); 2] {
    let files = examiner.files();
    let folder = files.name(&domain.folder);
    let (mut settings, mut built) = (Notes::default(), Notes::default());
    let read = |domain: &Domain| files.read(&files.name(domain.spec_file.as_ref()?));
    let own_file = read(domain);
    if own_file.is_none() {
        settings.add_path(&spec::SPEC, &folder, format!("domain `{}` has no spec", domain.name));
    }
    let own_top = own_file.as_ref().and_then(|file| settings.parse(&spec::SPEC, file));
    let own = own_file.as_ref().zip(own_top.as_ref()).map(|(file, top)| Sheet { file, top });
    let addons = own.map(|spec| bootstrap::addons(project, spec)).unwrap_or_default();

    // A `Deploy` domain is judged by the cluster that it refers to.
    let cluster_file = project.cluster_of(domain).ok().and_then(|(cluster, _)| read(&cluster));
    let cluster_top = cluster_file.as_deref().and_then(File::document);
    let cluster_spec = cluster_file.as_ref().zip(cluster_top.as_ref()).map(|(file, top)| Sheet { file, top });
    let cluster_spec = cluster_spec.filter(|spec| !spec::is_deploy(*spec));
    let cluster = cluster_spec.map(|spec| Cluster { spec, files, addons: bootstrap::addons(project, spec) });
    match (examiner.gate, own, &cluster) {
        (Gate::Lint, Some(own), _) => {
            spec::check(project, domain, own, &mut settings);
            bootstrap::check(files, own, &addons, &mut settings);
            layout::targets(files, own, &mut settings);
            secrets::check(examiner.renderer, project, domain, &mut settings);
        }
        (Gate::Lint, None, _) => {}
        (Gate::Audit, _, Some(cluster)) => cluster.check(&mut settings),
        (Gate::Audit, _, None) => Cluster::doubt_all(&folder, &mut settings),
    }

    let variables = project.variables(domain);
    let pinned = cluster_spec.and_then(|spec| spec.top.word("spec.kubernetes.version").parse().ok());
    let examiner = Examiner { kubernetes: examiner.kubernetes.or(pinned), ..examiner };
    let is_built = kustomization_file(&domain.folder).is_some();
    if !is_built {
        built.skip(&folder, "it has no kustomization.yaml; any targets were examined one by one");
    }
    let whole = Setting {
        is_domain: true,
        variables: Some(&variables),
        cluster: cluster.as_ref(),
        ..Setting::default()
    };
    let main: Vec<Target> = is_built.then(|| domain.target()).into_iter().collect();
    examiner.together(&main, whole).into_iter().for_each(|notes| built.absorb(notes));

    let part = Setting { is_domain: !is_built, is_part: true, cluster: None, ..whole };
    let targets = files.resolve(join(&folder, "targets")).map(|path| project.bounds.root().join(path));
    let mut parts = targets.map(|path| discover(&project.bounds, &path)).unwrap_or_default();
    parts
        .extend(addons.iter().filter_map(|addon| addon_target(files, addon, own_file.as_ref()?, &mut built)));
    parts.retain(|target| !built.read.contains(&files.name(&target.main_file())));
    examiner.each(parts, part).into_iter().for_each(|(_, notes)| built.absorb(notes));
    [(Owner::Settings(folder.clone()), settings), (Owner::Render(folder), built)]
}

fn addon_target(
    files: Files,
    addon: &bootstrap::Addon,
    spec: &Arc<File>,
    notes: &mut Notes,
) -> Option<Target> {
    if addon.is_left_to_lok8s(files) {
        notes
            .skip(&spec.path, format!("addon `{}` was not examined: it is not in .lok8s/addons", addon.name));
    }
    let folder = files.0.root().join(files.resolve(&addon.folder)?);
    kustomization_file(&folder).map(|_| Target::Kustomization(folder))
}

/// Whether `name` is not empty, and has only letters, digits and characters of `others`.
fn is_made_of(name: &str, others: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}
