use std::io::Write;
use std::path::PathBuf;

use lockgate_common::{Error, OrFail, Result};
use lockgate_replica::assets::{ALL, Asset};
use serde::Serialize;

use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Render, Text, style};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List them
    List,
    /// Print some of them, or write them to a folder
    Eject {
        /// Which [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// Write each to NAME.yaml in this folder. No file is overwritten
        #[arg(long)]
        dir: Option<PathBuf>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Report {
    Assets(Vec<Asset>),
    Yaml(String),
    Files(Vec<PathBuf>),
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let Self::Eject { names, dir } = self else {
            return context.ui.render(&Report::Assets(ALL.into())).map(|()| Exit::Fine);
        };
        let named: Vec<_> = names.iter().map(|name| Asset::named(name)).collect::<Result<_>>()?;
        let chosen =
            ALL.into_iter().filter(|asset| named.is_empty() || named.iter().any(|it| it.name == asset.name));
        let texts: Vec<_> = chosen.clone().map(Asset::yaml).collect::<Result<_>>()?;
        let Some(dir) = dir else {
            return context.ui.render(&Report::Yaml(texts.join("---\n"))).map(|()| Exit::Fine);
        };
        let files: Vec<_> = chosen.map(|asset| dir.join(format!("{}.yaml", asset.name))).collect();
        if let Some(taken) = files.iter().find(|file| file.symlink_metadata().is_ok()) {
            return Err(Error::new(format!("{} exists, so nothing was written", taken.display()))
                .hint("remove it, or choose another folder"));
        }
        std::fs::create_dir_all(dir).or_fail(|| format!("cannot create {}", dir.display()))?;
        for (file, text) in files.iter().zip(texts) {
            let written =
                std::fs::File::create_new(file).and_then(|mut file| file.write_all(text.as_bytes()));
            written.or_fail(|| format!("cannot write {}", file.display()))?;
        }
        context.ui.render(&Report::Files(files))?;
        Ok(Exit::Fine)
    }
}

impl Render for Report {
    fn text(&self, out: &mut Text) {
        match self {
            Self::Assets(assets) => {
                let row =
                    |it: &Asset| [(style::BOLD, it.name.to_owned()), (style::PLAIN, it.about.to_owned())];
                out.table(&Vec::from_iter(assets.iter().map(row)))
                    .next("lockgate assets eject NAME", "print one")
            }
            Self::Yaml(text) => out.lines(text),
            Self::Files(files) => {
                files.iter().fold(out, |out, file| out.line(format!("Wrote {}", file.display())))
            }
        };
    }
}
