//! Requests to the node, with every failure as a [`Refusal`].

use std::time::Duration;

use fhenode_types::{Refusal, code};
use reqwest::{RequestBuilder, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

type Query<'a> = &'a [(&'a str, Option<u64>)];

#[derive(Clone)]
pub struct Http {
    client: reqwest::Client,
    base: Url,
}

impl Http {
    pub fn new(url: &str) -> Result<Self> {
        let base = Url::parse(url).ok().filter(|base| base.scheme() == "http");
        let base = base.ok_or_else(|| {
            Refusal::new(
                code::MALFORMED,
                format!("`{url}` is not a URL like http://127.0.0.1:7545"),
            )
        })?;
        let mut builder = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(10))
            // The node closes idle connections after a minute, which must not race with a request.
            .pool_idle_timeout(Duration::from_secs(30));
        if matches!(base.host_str(), Some("127.0.0.1" | "0.0.0.0" | "localhost" | "[::1]")) {
            builder = builder.no_proxy();
        }
        Ok(Self {
            client: builder.build().map_err(|cause| Refusal::new(code::UNREACHABLE, cause))?,
            base,
        })
    }

    /// Each segment is escaped, so a name stays one segment.
    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an http URL has a path").pop_if_empty().extend(path);
        url
    }

    fn unreachable(&self, cause: &dyn std::error::Error) -> Refusal {
        let root =
            std::iter::successors(Some(cause), |cause| cause.source()).last().unwrap_or(cause);
        Refusal::new(code::UNREACHABLE, format!("no answer from a node at {}: {root}", self.base))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Vec<u8>> {
        let response = request.send().await.map_err(|cause| self.unreachable(&cause))?;
        let succeeded = response.status().is_success();
        let body = response.bytes().await.map_err(|cause| self.unreachable(&cause))?;
        if succeeded { Ok(body.into()) } else { Err(self.parse(&body)?) }
    }

    fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T> {
        serde_json::from_slice(body).map_err(|cause| self.unreachable(&cause))
    }

    pub async fn bytes(&self, path: &[&str], query: Query<'_>) -> Result<Vec<u8>> {
        self.send(self.client.get(self.url(path)).query(query)).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str], query: Query<'_>) -> Result<T> {
        self.parse(&self.bytes(path, query).await?)
    }

    /// Leaves HTTP for `protocol`, and returns the connection.
    pub async fn upgrade(&self, path: &[&str], protocol: &str) -> Result<reqwest::Upgraded> {
        let request = self.client.get(self.url(path)).header("connection", "upgrade");
        let upgrade = async {
            request.header("upgrade", protocol).send().await?.error_for_status()?.upgrade().await
        };
        upgrade.await.map_err(|cause| self.unreachable(&cause))
    }

    pub async fn upload<T: DeserializeOwned>(
        &self,
        path: &[&str],
        header: (&str, String),
        body: Vec<u8>,
    ) -> Result<T> {
        self.parse(
            &self
                .send(self.client.post(self.url(path)).header(header.0, header.1).body(body))
                .await?,
        )
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: Query<'_>,
        body: &impl Serialize,
    ) -> Result<T> {
        self.parse(&self.send(self.client.post(self.url(path)).query(query).json(body)).await?)
    }
}
