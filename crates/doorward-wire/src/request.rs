//! One request, read for the guard and the scan.

use std::num::NonZeroU32;

use bytes::Bytes;
use doorward_guard::{Label, MOST_ANSWERS, Needs, Speaker, Usage};

use crate::content::{MEDIA_TOKENS, Walk};
use crate::form::Form;
use crate::json::{Document, Json, MOST_DEPTH, MOST_VALUES};
use crate::part::Piece;
use crate::{Editor, Part, Route, files};

/// For estimates. English runs near this; no tokeniser makes more than one token of a byte.
pub(crate) const USUAL_BYTES_A_TOKEN: usize = 4;

const MOST_FALLBACKS: usize = 16;

/// A request, whose body it borrows.
pub struct Request<'a> {
    /// What the guard needs to know.
    pub summary: Summary,
    /// The text to scan, in the order of the messages and then of the tools.
    pub parts: Vec<Part>,
    pub(crate) route: Route,
    pub(crate) body: Body<'a>,
    last_said: Vec<Piece>,
}

pub(crate) enum Body<'a> {
    Json(Document<'a>),
    Form(Form<'a>),
}

/// What a request asks for.
#[derive(Debug, Default)]
pub struct Summary {
    /// The model that it names.
    pub model: Option<Label>,
    /// The other models that it lets answer.
    pub fallbacks: Vec<Label>,
    /// What its messages and options need.
    pub shown: Needs,
    /// Whether it asks for a stream of events.
    pub streams: bool,
    /// Its cap on each answer.
    pub max_output_tokens: Option<NonZeroU32>,
    /// The same, for a server that reads only the name `max_tokens`.
    pub max_tokens: Option<NonZeroU32>,
    /// Something that it asks for, and that the provider bills beyond the model's price.
    pub extra: Option<&'static str>,
    /// How many answers it asks for.
    pub answers: u32,
    /// A generous estimate of its input, to hold.
    pub most_input: Usage,
    /// A fair one, to charge if the provider reports none.
    pub likely_input: Usage,
    /// How many parts of each kind are not text, or are out of a proxy's sight.
    pub unscannable: Vec<(&'static str, u32)>,
}

/// Why a body is refused. It never quotes the body.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Unreadable {
    #[error("The body is not JSON in UTF-8 (at byte {offset}).")]
    NotJson { offset: usize },
    #[error("The body repeats a key, or spells one of the API's keys in another case.")]
    RepeatedKey,
    #[error("The body has over {MOST_VALUES} values, or is nested over {MOST_DEPTH} deep.")]
    TooComplex,
    #[error("In the body, {0} must be {1}.")]
    Member(&'static str, &'static str),
    #[error("The body is not plain multipart/form-data of at most 100 fields.")]
    Form,
    #[error(
        "The body must be application/json in UTF-8, or multipart/form-data for an image edit."
    )]
    ContentType,
    #[error("{0} would spend money where it cannot be counted, so it is not forwarded.")]
    Unguarded(&'static str),
}

impl<'a> Request<'a> {
    /// Reads a body. The messages of those in `scan_also` become parts too.
    pub fn read(
        route: Route,
        content_type: &str,
        body: &'a Bytes,
        scan_also: &[Speaker],
    ) -> Result<Self, Unreadable> {
        let mut parameters = content_type.split(';').map(str::trim);
        if parameters.next().is_some_and(|media| media.eq_ignore_ascii_case("multipart/form-data"))
        {
            return match route {
                Route::ImageEdits => Self::of_form(Form::parse(body, content_type)?),
                _ => Err(Unreadable::ContentType),
            };
        }
        let is_utf8 = |(name, value): (&str, &str)| {
            !name.eq_ignore_ascii_case("charset")
                || value.trim_matches('"').eq_ignore_ascii_case("utf-8")
        };
        match parameters.filter_map(|parameter| parameter.split_once('=')).all(is_utf8) {
            true => Self::of_json(route, Document::parse(body)?, scan_also),
            false => Err(Unreadable::ContentType),
        }
    }

    /// Whether the body is a form, whose content type must go with it.
    pub fn is_form(&self) -> bool {
        matches!(self.body, Body::Form(_))
    }

    /// A part's strings as they were written. Two parts with the same ones have the same text.
    pub fn spelling(&self, part: &Part) -> impl Iterator<Item = &[u8]> {
        part.pieces
            .iter()
            .filter(|piece| piece.has_text())
            .filter_map(|&piece| Some((piece, self.node(piece)?)))
            .flat_map(|(piece, node)| {
                [if let Piece::Encoded(_) = piece { b"e" } else { b"t" }, node.raw()]
            })
    }

    /// A part's text, unless it is a file that cannot be decoded.
    pub fn text(&self, part: &Part) -> Option<String> {
        self.joined(&part.pieces)
    }

    /// What the person says in this turn. There is nothing while the model is working with tools.
    pub fn user_message(&self) -> Option<String> {
        self.joined(&self.last_said).filter(|text| !text.trim().is_empty())
    }

    /// Begins to change it.
    pub fn edit(&self) -> Editor<'_> {
        Editor::new(self)
    }

    pub(crate) fn root(&self) -> Option<Json<'_>> {
        if let Body::Json(document) = &self.body { Some(document.root()) } else { None }
    }

    pub(crate) fn node(&self, piece: Piece) -> Option<Json<'_>> {
        if let Body::Json(document) = &self.body { Some(document.at(piece.node())) } else { None }
    }

    fn joined(&self, pieces: &[Piece]) -> Option<String> {
        let texts = pieces.iter().filter(|piece| piece.has_text());
        let texts = texts.map(|&piece| match (piece, self.node(piece)?.as_str()?) {
            (Piece::Encoded(_), data) => files::decode(&data).map(Into::into),
            (_, text) => Some(text),
        });
        texts.collect::<Option<Vec<_>>>().map(|texts| texts.join("\n"))
    }

    fn of_json(
        route: Route,
        document: Document<'a>,
        scan_also: &[Speaker],
    ) -> Result<Self, Unreadable> {
        let root = document.root();
        if !root.is_object() {
            return Err(Unreadable::Member("the whole", "an object"));
        }
        let mut summary = Summary::of_options(route, root)?;
        let mut walk = Walk {
            summary: &mut summary,
            scan_also,
            parts: Vec::new(),
            last_said: Vec::new(),
            advisors: Vec::new(),
            answered: 0,
            passed_over: 0,
            media_bytes: 0,
            media_tokens: 0,
        };
        match route {
            Route::Chat | Route::Responses | Route::Messages | Route::CountTokens => {
                walk.chat(route, root)?;
            }
            Route::ImageEdits => {
                let pictures = root.list("images").chain(root.get("mask"));
                pictures.for_each(|picture| walk.media("image", None, picture));
            }
            Route::Embeddings | Route::Speech | Route::ImageGenerations => {}
        }
        let Walk { parts, last_said, advisors, media_bytes, media_tokens, .. } = walk;
        // OpenRouter's `models`, and Anthropic's `fallbacks` and advisors.
        let others = root.list("fallbacks").map(|other| other.get("model").unwrap_or(other));
        let advisors = advisors.into_iter().map(|node| document.at(node));
        for name in root.list("models").chain(others).chain(advisors) {
            summary.add_fallback(name)?;
        }
        if route == Route::Speech {
            let text = root.get("input").and_then(Json::as_str);
            let text = text.ok_or(Unreadable::Member("input", "a string"))?;
            summary.most_input.characters = clamped(text.chars().count());
            summary.likely_input = summary.most_input;
        } else {
            summary.estimate(route, root.raw().len().saturating_sub(media_bytes), media_tokens);
        }
        match document.has_ambiguous_key() {
            true => Err(Unreadable::RepeatedKey),
            false => Ok(Self { summary, parts, route, body: Body::Json(document), last_said }),
        }
    }

    fn of_form(form: Form<'a>) -> Result<Self, Unreadable> {
        let answers = form.field("n")?.map(|count| count.trim().parse::<u32>()).transpose();
        let mut summary = Summary {
            model: form.field("model")?.map(model_name).transpose()?,
            streams: form.field("stream")? == Some("true"),
            answers: bounded(answers.or(Err(Unreadable::Member("n", "a whole number")))?)?,
            unscannable: Vec::from_iter((form.pictures > 0).then_some(("image", form.pictures))),
            ..Summary::default()
        };
        let route = Route::ImageEdits;
        summary.estimate(route, form.text_bytes(), form.pictures as usize * MEDIA_TOKENS);
        Ok(Self {
            summary,
            parts: Vec::new(),
            route,
            body: Body::Form(form),
            last_said: Vec::new(),
        })
    }
}

impl Summary {
    fn of_options(route: Route, root: Json<'_>) -> Result<Self, Unreadable> {
        if root.get("background").is_some_and(|background| {
            // An image's background is a word of its own; a lenient provider takes "true" as true.
            !matches!(background.raw(), b"false" | b"\"auto\"" | b"\"opaque\"" | b"\"transparent\"")
        }) {
            return Err(Unreadable::Unguarded("A response in the background"));
        }
        if root.get("fallbacks").is_some_and(|list| !list.is_array()) {
            return Err(Unreadable::Unguarded("A fallback to models that the call does not name"));
        }
        if root.get("models").is_some_and(|list| !list.is_array()) {
            return Err(Unreadable::Member("models", "an array"));
        }
        // A lenient provider streams for "true" or 1, and we would not have asked for the usage.
        let stream = root.get("stream");
        if stream.is_some_and(|stream| !matches!(stream.raw(), b"true" | b"false")) {
            return Err(Unreadable::Member("stream", "true or false"));
        }

        // A provider ignores the names of another route, so they cap nothing.
        let max_tokens = root.get("max_tokens");
        let max_output_tokens = match route {
            Route::Chat => highest(max_tokens.into_iter().chain(root.get("max_completion_tokens"))),
            Route::Responses => highest(root.get("max_output_tokens")),
            Route::Messages => max_tokens.and_then(|own| {
                let others = root.list("fallbacks").filter_map(|other| other.get("max_tokens"));
                highest(others.chain([own]))
            }),
            _ => None,
        };
        let is_faster = |holder: Json<'_>| {
            holder.word("speed") == "fast"
                || matches!(&*holder.word("service_tier"), "priority" | "fast" | "ultrafast")
        };
        let is_faster = is_faster(root) || root.list("fallbacks").any(is_faster);
        // The editor reads these, and a second spelling must be found before anything is sent.
        for (outer, inner) in
            [("stream_options", "include_usage"), ("provider", "require_parameters")]
        {
            root.get(outer).and_then(|outer| outer.get(inner));
        }
        Ok(Self {
            model: root.get("model").map(name_of).transpose()?,
            streams: stream.is_some_and(Json::is_true),
            max_output_tokens,
            max_tokens: highest(max_tokens),
            extra: is_faster.then_some("a faster service tier"),
            answers: bounded(root.get("n").and_then(Json::as_count))?,
            ..Self::default()
        })
    }

    fn add_fallback(&mut self, name: Json<'_>) -> Result<(), Unreadable> {
        let name = name_of(name)?;
        if !self.fallbacks.contains(&name) {
            self.fallbacks.push(name);
        }
        match self.fallbacks.len() > MOST_FALLBACKS {
            true => Err(Unreadable::Member("the fallback models", "16 at most")),
            false => Ok(()),
        }
    }

    fn estimate(&mut self, route: Route, text_bytes: usize, media_tokens: usize) {
        let images = if route.verb().makes_images() { self.answers } else { 0 };
        let input = |tokens| Usage { input_tokens: clamped(tokens), images, ..Usage::default() };
        self.most_input = input(text_bytes + media_tokens);
        self.likely_input = input(text_bytes.div_ceil(USUAL_BYTES_A_TOKEN) + media_tokens);
    }
}

/// The highest of some caps. To some servers one of zero or less is no cap, so then there is none.
fn highest<'d>(caps: impl IntoIterator<Item = Json<'d>>) -> Option<NonZeroU32> {
    let mut caps = caps.into_iter().map(|cap| cap.as_count().and_then(NonZeroU32::new));
    caps.try_fold(None, |most: Option<NonZeroU32>, cap| Some(most.max(Some(cap?))))?
}

fn bounded(answers: Option<u32>) -> Result<u32, Unreadable> {
    let answers = Some(answers.unwrap_or(1).max(1)).filter(|&answers| answers <= MOST_ANSWERS);
    answers.ok_or(Unreadable::Member("n", "128 at most"))
}

fn name_of(name: Json<'_>) -> Result<Label, Unreadable> {
    model_name(&name.as_str().unwrap_or_default())
}

fn model_name(name: &str) -> Result<Label, Unreadable> {
    name.parse().or(Err(Unreadable::Member("a model", "a name of 1 to 255 bytes")))
}

pub(crate) fn clamped(count: impl TryInto<u32>) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
