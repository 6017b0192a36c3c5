//! The OpenAPI document, from the routes' own descriptions.

use fhenode_types::{Payload, Refusal};
use utoipa::OpenApi;
use utoipa::openapi::{ContentBuilder, Ref, RefOr, ResponseBuilder};

use crate::routes::*;
use crate::{bulk, lists};

#[derive(OpenApi)]
#[openapi(
    info(title = "fhenode", description = "A confidential-contract chain."),
    paths(
        genesis,
        bulk::key,
        bulk::blob,
        status,
        health,
        metrics,
        lists::blocks,
        lists::requests,
        lists::epochs,
        lists::contracts,
        lists::graph,
        account,
        kinds,
        contract,
        settled,
        read,
        submit,
        transaction,
        block,
        request,
        tasks,
        bulk::upload,
        bulk::channel
    ),
    components(schemas(Payload, Refusal))
)]
struct Api;

pub fn document() -> utoipa::openapi::OpenApi {
    let content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Refusal"))).build();
    let failure = ResponseBuilder::new()
        .description("Why it was not done.")
        .content("application/json", content)
        .build();
    let mut document = Api::openapi();
    for item in document.paths.paths.values_mut() {
        for operation in item.get.iter_mut().chain(&mut item.post) {
            for response in operation.responses.responses.values_mut() {
                // The format demands a description, and the route's summary has said it all.
                if let RefOr::T(response) = response
                    && response.description.is_empty()
                {
                    response.description = "Success.".into();
                }
            }
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
    }
    document
}
