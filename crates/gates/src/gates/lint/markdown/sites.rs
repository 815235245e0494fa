//! Which pages a site generator publishes. It resolves their links its own way.

use foldhash::HashSet;

use crate::gates::lint::listed;
use crate::path::split;
use crate::repo::Repo;

/// The folders that hold a generator's configuration.
pub struct Sites<'a>(HashSet<&'a str>);

impl<'a> Sites<'a> {
    pub fn find(repo: &Repo<'a>) -> Self {
        Self(repo.files().iter().filter_map(|file| configured_folder(&file.path)).collect())
    }

    pub fn publishes(&self, path: &str) -> bool {
        const PAGE_FOLDERS: &str = "docs doc documentation content pages site website wiki book guide guides blog \
            manual src source _posts _docs _pages _includes";
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        // Configuration at the root does not make a page of every README in the project.
        let is_page = path.split_once('/').is_some_and(|(top, _)| listed(PAGE_FOLDERS, top));
        folders.any(|folder| self.0.contains(folder)) || is_page && self.0.contains("")
    }
}

fn configured_folder(path: &str) -> Option<&str> {
    let (folder, name) = split(path);
    let (parent, folder_name) = split(folder);
    match name.split_once('.')? {
        _ if matches!(folder_name, ".vitepress" | ".vuepress" | "archetypes" | "_layouts") => Some(parent),
        (
            "mkdocs" | "_config" | "_quarto" | "_toc" | "docfx" | "mint" | "hugo" | "zensical" | "retype",
            _,
        )
        | ("docusaurus" | "astro" | "rspress" | "eleventy" | "gatsby-config" | "sidebars" | "_sidebar", _)
        | ("book", "toml" | "json")
        | ("docs", "json" | "yml")
        | ("conf", "py")
        | ("Doxyfile", _) => Some(folder),
        _ => None,
    }
}
