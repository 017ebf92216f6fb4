//! A `multipart/form-data` body, of which the guard reads a few short fields.

use std::collections::HashMap;
use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{FutureExt, stream};

use crate::Unreadable;

const MOST_FIELDS: usize = 100;

pub(crate) struct Form<'a> {
    body: &'a Bytes,
    boundary: String,
    /// Every field but the pictures, by its name in lower case.
    fields: HashMap<String, Bytes>,
    pub pictures: u32,
}

impl<'a> Form<'a> {
    pub fn parse(body: &'a Bytes, content_type: &str) -> Result<Self, Unreadable> {
        let boundary = multer::parse_boundary(content_type).map_err(|_| Unreadable::Form)?;
        // Parsers disagree on which of two boundaries counts, on text before the first or after
        // the last, and on whether a bare line feed can begin one.
        let delimiter = format!("--{boundary}");
        let is_plain = content_type.to_ascii_lowercase().matches("boundary").count()
            == 1 + boundary.to_ascii_lowercase().matches("boundary").count()
            && body.starts_with(delimiter.as_bytes())
            && body.trim_ascii_end().ends_with(format!("{delimiter}--").as_bytes());
        let delimiters = memchr::memmem::find_iter(body, &delimiter).take(MOST_FIELDS + 2).count();
        if !is_plain || delimiters > MOST_FIELDS + 1 {
            return Err(Unreadable::Form);
        }
        let mut form = Self { body, boundary, fields: HashMap::new(), pictures: 0 };
        // The whole body is here, so reading it never waits.
        let fields = form.read().now_or_never().ok_or(Unreadable::Form)??;
        (fields + 1 == delimiters).then_some(form).ok_or(Unreadable::Form)
    }

    pub fn field(&self, name: &str) -> Result<Option<&str>, Unreadable> {
        self.fields
            .get(name)
            .map(|bytes| str::from_utf8(bytes))
            .transpose()
            .or(Err(Unreadable::Form))
    }

    pub fn text_bytes(&self) -> usize {
        self.fields.values().map(Bytes::len).sum()
    }

    /// The body with a first field that names the model.
    pub fn with_model(&self, model: &str) -> Vec<u8> {
        let disposition = "Content-Disposition: form-data; name=\"model\"";
        let field = format!("--{}\r\n{disposition}\r\n\r\n{model}\r\n", self.boundary);
        [field.as_bytes(), self.body].concat()
    }

    async fn read(&mut self) -> Result<usize, Unreadable> {
        let whole = stream::iter([Ok::<_, Infallible>(self.body.clone())]);
        let (mut parts, mut count) = (multer::Multipart::new(whole, &self.boundary), 0);
        while let Some(part) = parts.next_field().await.or(Err(Unreadable::Form))? {
            count += 1;
            let name = part.name().filter(|_| has_one_reading(&part)).ok_or(Unreadable::Form)?;
            let name = name.to_owned();
            let bytes = part.bytes().await.or(Err(Unreadable::Form))?;
            if matches!(&*name, "image" | "image[]" | "mask") {
                self.pictures += 1;
            } else if name.contains(char::is_uppercase) || self.fields.insert(name, bytes).is_some()
            {
                return Err(Unreadable::RepeatedKey);
            }
        }
        Ok(count)
    }
}

/// Whether every parser gives the field the same name and the same bytes.
fn has_one_reading(part: &multer::Field<'_>) -> bool {
    let dispositions: Vec<_> = part.headers().get_all("content-disposition").iter().collect();
    let [disposition] = dispositions[..] else { return false };
    let disposition = String::from_utf8_lossy(disposition.as_bytes()).to_ascii_lowercase();
    let parameters = disposition.split(';').map(str::trim_start);
    let names: Vec<_> = parameters.filter(|parameter| parameter.starts_with("name")).collect();
    let is_encoded = part.headers().get_all("content-transfer-encoding").iter().any(|encoding| {
        !["binary", "8bit", "7bit"]
            .iter()
            .any(|plain| encoding.as_bytes().eq_ignore_ascii_case(plain.as_bytes()))
    });
    !is_encoded
        && matches!(names[..], [name] if name.starts_with("name=") && !name.contains(['\\', '%']))
}
