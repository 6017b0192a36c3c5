//! The Solidity bridge, with its host chain and its own network.

use anyhow::{Context, Result, ensure};
use fhenode_devnet::{Launch, Shape};
use fhenode_evm::{Bridge, Cost, Host, Signers, start_host};
use serde_json::json;
use tokio::net::TcpListener;

use crate::Session;
use crate::flags::Founding;

pub async fn serve(
    session: &Session,
    host: Option<String>,
    port: u16,
    founding: Founding,
) -> Result<()> {
    let (out, signers) = (&session.out, Signers::from_environment()?);
    let listener = TcpListener::bind(("127.0.0.1", port)).await.with_context(|| {
        format!(
            "cannot listen on port {port}; a chain that is there needs another port, and --host"
        )
    })?;
    let address = listener.local_addr()?;
    let own = |url: &String| {
        ["127.0.0.1", "localhost"]
            .iter()
            .any(|name| url.trim_end_matches('/') == format!("http://{name}:{port}"))
    };
    ensure!(
        !host.as_ref().is_some_and(own),
        "--host is the bridge's own address; start the chain on another port"
    );
    let launch = Launch {
        shape: Shape { solidity: true, ..founding.shape() },
        keys: founding.keys,
        ..session.launch(session.folder.0.join("evm"))?
    };
    (launch.progress)("reaching the host chain");
    let (host, _lifeline) = match host {
        Some(url) => (Host::connect(&url).await?, None),
        None => start_host(&std::env::current_dir()?, &launch.log("host"))
            .await
            .map(|(host, pipe)| (host, Some(pipe)))?,
    };
    let mut network = launch.start().await?;
    let (url, host_url, explorer) =
        (format!("http://{address}"), host.url().to_owned(), network.launch.url());
    let mut client = network.client.clone();
    client.progress = std::sync::Arc::new(|_| {});
    let bridge =
        Bridge::new(host, client, network.launch.folder.wallet().create("bridge")?, signers)
            .await?;
    out.result(
        json!({"url": url, "host": host_url, "node": explorer}),
        format!("Bridge    {url}\nHost      {host_url}\nExplorer  {explorer}\n\nIn another terminal:\n  npx hardhat test --network localhost\n"),
    );
    let report = |cost: Cost| {
        let Cost { transaction, block, operations, bootstraps, seconds } = cost;
        let text = format!(
            "block {block:<5} {transaction}  {operations:>3} operations  {bootstraps:>6} bootstraps  {seconds:>6.2} s"
        );
        out.result(json!(cost), text);
    };
    tokio::select! {
        result = bridge.serve(listener, report) => result,
        result = network.watch() => result,
    }
}
