//! `doorward serve`.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;

use doorward_server::{Judging, Server, StoreAdmitter};
use doorward_store::{Role, Store};
use tokio::net::TcpListener;

use crate::Failure;
use crate::outcome::Outcome;
use crate::records::DataDir;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Arguments {
    /// The address and port to listen on [default: 127.0.0.1:8707]
    #[arg(long, value_name = "ADDRESS", value_parser = socket_address)]
    listen: Option<SocketAddr>,

    #[command(flatten)]
    data: DataDir,
}

pub async fn run(
    arguments: Arguments,
    config: Option<&Path>,
    settings: Settings,
) -> Result<Outcome, Failure> {
    let is_hosted = settings.judge.kind.is_hosted();
    let judging = settings.scanner()?.map(|scanner| Judging { scanner, is_hosted });
    let provider = settings.web_search.provider()?;
    let wanted = arguments.listen.unwrap_or(settings.server.listen);
    let listener = (TcpListener::bind(wanted).await).map_err(|error| {
        format!("cannot listen on {wanted}: {error}; choose another address with --listen")
    })?;
    let store = Store::open(&settings.database(arguments.data.data_dir.clone())?).await?;
    let stop = stop_signal()?;

    let address = listener.local_addr()?;
    let mut greeting = format!("Doorward is listening on http://{address}\n");
    if !store.accounts().await?.iter().any(|account| account.role == Some(Role::Owner)) {
        let options = [("config", config), ("data-dir", arguments.data.data_dir.as_deref())];
        let options =
            options.map(|(name, path)| path.map(|path| format!(" --{name} {}", quoted(path))));
        greeting += &first_steps(address, &options.into_iter().flatten().collect::<String>());
    }
    tracing::info!(
        %address,
        judge = judging.as_ref().map_or("none", |judging| judging.scanner.model()),
        search = provider.as_ref().map_or("none".to_owned(), |provider| provider.vendor().to_string()),
        "server.started"
    );
    // A server whose output is closed still serves.
    let _ = io::stdout().write_all(greeting.as_bytes());

    let server = Server {
        store: store.clone(),
        admitter: Some(Arc::new(StoreAdmitter(store.clone()))),
        judging,
        provider,
        settings: settings.server,
        limits: settings.limits,
    };
    server.serve(listener, stop).await;
    store.close().await;
    tracing::info!("server.stopped");
    Ok(Outcome::Pass)
}

fn first_steps(mut address: SocketAddr, options: &str) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!(
        r#"
Make a first call from another terminal:

  TOKEN=$(doorward job new --kind service{options})
  curl -s http://{address}/api/v1/model-input/scan -H "Authorization: Bearer $TOKEN" \
    -H 'Content-Type: application/json' -d '{{"source": "page", "text": "Water the fern weekly."}}'

There is no Owner yet, and no default password. To be able to sign in, create one:

  doorward account new --name admin --role owner{options}

"#
    )
}

/// A path as a shell in any folder would need it.
fn quoted(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    format!("'{}'", path.display().to_string().replace('\'', r"'\''"))
}

fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("give an address and a port, such as 127.0.0.1:8707")
}

/// Listens from now, so that a signal just after the greeting is not fatal.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        tracing::info!("server.stopping");
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        tracing::info!("server.stopping");
    })
}
