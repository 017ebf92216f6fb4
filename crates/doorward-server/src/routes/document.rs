//! The parts of the OpenAPI document that belong to no one route.

use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ComponentsBuilder, Content, Info, OpenApi, Paths, Ref, RefOr};

use crate::caller::{JOB_HEADER, SESSION_COOKIE};
use crate::problem::{self, ProblemBody};

#[derive(utoipa::OpenApi)]
#[openapi(components(schemas(ProblemBody)))]
struct Shared;

pub(super) fn outline() -> OpenApi {
    let bearer = || SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let mut api = OpenApi::new(Info::new("Doorward", env!("CARGO_PKG_VERSION")), Paths::new());
    api.components = Some(
        ComponentsBuilder::new()
            .security_scheme("job", bearer())
            .security_scheme(
                "jobHeader",
                SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::new(JOB_HEADER))),
            )
            .security_scheme(
                "session",
                SecurityScheme::ApiKey(ApiKey::Cookie(ApiKeyValue::new(SESSION_COOKIE))),
            )
            .security_scheme("metricsToken", bearer())
            .build(),
    );
    api.merge_from(<Shared as utoipa::OpenApi>::openapi())
}

/// Gives every error status the body of a problem, and writes the document out.
pub(super) fn finish(mut api: OpenApi) -> String {
    let paths = api.paths.paths.values_mut();
    let operations =
        paths.flat_map(|path| [&mut path.get, &mut path.post, &mut path.delete]).flatten();
    for (status, response) in operations.flat_map(|operation| &mut operation.responses.responses) {
        if let (false, RefOr::T(response)) = (status.starts_with('2'), response) {
            let content = Content::new(Some(Ref::from_schema_name("Problem")));
            response.content.insert(problem::MEDIA_TYPE.to_owned(), content.into());
        }
    }
    api.to_pretty_json().expect("the document has only text keys")
}
