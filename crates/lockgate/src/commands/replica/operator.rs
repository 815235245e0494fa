use std::net::SocketAddr;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use lockgate_cluster::block_on;
use lockgate_cluster::deploy::{Deployed, Options};
use lockgate_cluster::site::Summary;
use lockgate_common::Result;
use lockgate_common::text::counted;
use lockgate_replica::api::Time;
use lockgate_replica::operator::Operator;
use lockgate_replica::{Endpoint, assets, install};
use serde::Serialize;
use serde_json::json;

use super::{connect, show};
use crate::commands::Exit;
use crate::context::Context;
use crate::ui::{Format, Render, Text, redact};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set up or upgrade the CRDs, RBAC, admission policies and state key
    Install {
        /// Also run the operator in the cluster, from this image
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        image: Option<String>,
        /// Print the manifests, and change nothing
        #[arg(long)]
        print: bool,
    },
    /// Run the operator, in a Pod or on this machine
    Run {
        /// Where to serve /healthz, /readyz and /metrics
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0")]
        listen: SocketAddr,
        /// How long the others wait for a leader that has died
        #[arg(long, value_name = "N", default_value_t = 15, value_parser = clap::value_parser!(u64).range(2..=300))]
        lease_seconds: u64,
    },
}

#[derive(Serialize)]
struct Installed {
    cluster: Summary,
    image: Option<String>,
    #[serde(flatten)]
    deployed: Deployed,
    #[serde(skip)]
    run: String,
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<Exit> {
        let ui = context.ui;
        match self {
            Self::Install { image, print: true } => {
                let objects = install::manifests(image.as_deref());
                match ui.format {
                    Format::Json => {
                        ui.json(&json!({"apiVersion": "v1", "kind": "List", "items": objects}))?
                    }
                    _ => ui.bytes(assets::to_yaml(&objects)?.as_bytes())?,
                }
            }
            Self::Install { image, print: false } => {
                let connection = connect(context)?;
                let deployed = block_on(async {
                    install::install(&connection.open().await?.0, image.as_deref(), &Options::new(redact))
                        .await
                })?;
                let run = show::command(context, "operator run");
                ui.render(&Installed { cluster: connection.summary, image: image.clone(), deployed, run })?;
            }
            Self::Run { listen, lease_seconds } => {
                let connection = connect(context)?;
                let log =
                    |line: &str| ui.aside(|out| _ = out.line(format!("{} {}", Time::now(), redact(line))));
                block_on(async {
                    let (api, _) = connection.open().await?;
                    let operator = Operator::new(api, Endpoint::of(connection.config()), &log).await?;
                    operator.serve(*listen, Duration::from_secs(*lease_seconds)).await
                })?;
                if ui.format == Format::Json {
                    ui.json(&json!({"stopped": true}))?;
                }
            }
        }
        Ok(Exit::Fine)
    }
}

impl Render for Installed {
    fn text(&self, out: &mut Text) {
        let cluster = crate::commands::cluster::show::name(&self.cluster);
        out.line(format!(
            "Installed {} and the state key on {cluster}.",
            counted(self.deployed.objects.len(), "object")
        ));
        match &self.image {
            Some(_) => {
                out.next("kubectl -n lockgate-system rollout status deployment", "see the operator start")
            }
            None => out.next(&self.run, "run the operator here, since no --image was given"),
        };
        out.next("lockgate assets eject agent grant", "samples of an agent's Role and a grant");
    }
}
