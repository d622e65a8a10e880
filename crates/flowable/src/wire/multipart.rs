//! `multipart/form-data` uploads.

use bytes::Bytes;

use super::Params;
use crate::Request;
use crate::error::{Result, internal};

#[derive(Debug)]
pub struct Upload {
    /// The query's parameters and then the form's, since a servlet sees them as one list.
    fields: Vec<(String, String)>,
    /// The first file.
    pub file: Option<File>,
}

#[derive(Debug)]
pub struct File {
    pub field: String,
    pub name: String,
    pub content: Bytes,
}

impl Upload {
    pub async fn read(request: &Request) -> Result<Self> {
        Self::parse(request)
            .await
            .map_err(|error| internal(format!("Failed to parse multipart servlet request: {error}")))
    }

    async fn parse(request: &Request) -> multer::Result<Self> {
        let boundary = multer::parse_boundary(request.content_type.as_deref().unwrap_or_default())?;
        let body = futures_util::stream::iter([Ok::<_, std::convert::Infallible>(request.body.clone())]);
        let mut parts = multer::Multipart::new(body, boundary);
        let mut upload = Self { fields: Params::parse(&request.query).into_owned(), file: None };
        while let Some(part) = parts.next_field().await? {
            let field = part.name().unwrap_or_default().to_owned();
            match part.file_name().map(str::to_owned) {
                Some(name) if upload.file.is_none() => {
                    upload.file = Some(File { field, name, content: part.bytes().await? })
                }
                Some(_) => {}
                None => upload.fields.push((field, part.text().await?)),
            }
        }
        Ok(upload)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(field, _)| field.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}
