use lockgate_common::Result;
use lockgate_mcp::Tool;
use lockgate_replica::api::Approval;
use lockgate_replica::client::Grant;
use serde::Serialize;

use super::{show, with_client};
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

/// Show what may be copied, and within which limits
#[derive(clap::Args)]
#[command(add = Tool::readonly("replica", "List grants").guidance("Call it before creating a replica."))]
pub struct Args {}

#[derive(Serialize)]
struct Grants {
    namespace: String,
    grants: Vec<Grant>,
    #[serde(skip)]
    create: String,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let (namespace, grants) =
            with_client(context, async |it| Ok((it.namespace.clone(), it.grants().await?)))?;
        let grant = grants.first().map_or("GRANT", |grant| &grant.name);
        let create = show::command(context, &format!("replica create NAME --grant {grant}"));
        context.ui.render(&Grants { namespace, grants, create })?;
        Ok(Exit::Fine)
    }
}

impl Render for Grants {
    fn text(&self, out: &mut Text) {
        if self.grants.is_empty() {
            out.line(format!("No grant is for namespace `{}`. Give another with -n.", self.namespace));
            return;
        }
        for grant in &self.grants {
            let at_once =
                grant.max_concurrent_replicas.map(|count| format!(", {count} at once")).unwrap_or_default();
            let roles = Vec::from_iter(grant.access_roles.iter().map(|role| role.name())).join(", ");
            let rows = [
                ("sources", grant.source_namespaces.join(", ")),
                ("kinds", grant.resources.join(", ")),
                ("secrets", grant.secrets.join(", ")),
                ("targets", grant.targets.join(", ")),
                ("volumes", if grant.empty_volumes { "empty ones" } else { "" }.into()),
                ("mirrored", grant.mirror_volumes.join(", ")),
                ("limits", format!("{}, {} objects{at_once}", grant.max_ttl, grant.max_objects)),
                (
                    "access",
                    if roles.is_empty() { roles } else { format!("{roles}; {} s", grant.max_access_seconds) },
                ),
                ("approval", if grant.approval == Approval::Manual { "required" } else { "" }.into()),
                ("isolation", grant.network_isolation.into()),
            ];
            show::details(out.styled(style::BOLD, &grant.name).end_line(), rows);
        }
        out.next(&self.create, "make a replica");
    }
}
