//! From a request's body to the images or the vectors that it holds.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use multiverse::mv_data::claimed_pixels;
use multiverse::{Data, Embeddings, Gallery, ImageSource, Reading};
use tokio::sync::OwnedSemaphorePermit;

use crate::body::{HeldBody, parse_json, without_byte_order_mark};
use crate::problem::{Code, Problem};
use crate::queue::off_thread;
use crate::service::{Lane, Service};
use crate::settings::{MOST_IMAGES, MOST_PIXELS, MOST_VECTORS};
use crate::wire::Vectors;

/// A request counts in its queue as one for every so many pixels, which bounds the memory for decoding.
const PIXELS_OF_A_TURN: u64 = 1 << 24;
const MOST_ID_BYTES: usize = 1024;
/// No embedding is so large, and the squares of squares of such values still fit a number.
const LARGEST_VALUE: f64 = 1e30;

/// The images or the vectors of a request, as they came.
pub(crate) struct Upload {
    content: Content,
    share: OwnedSemaphorePermit,
}

enum Content {
    Images(Vec<File>),
    Json(Bytes),
}

struct File {
    name: Option<String>,
    bytes: Vec<u8>,
}

/// How an upload is read.
#[derive(Default)]
pub(crate) struct UploadOptions {
    pub reading: Reading,
    /// The id of its only item.
    pub id: Option<String>,
    /// The number of the face to take from its only image.
    pub face: Option<usize>,
    /// Whether an item without a name gets a random id, and not its number.
    pub makes_ids: bool,
}

/// An upload that has passed its checks.
struct Checked {
    data: Data,
    pixels: u64,
}

impl FromRequest<Arc<Service>> for Upload {
    type Rejection = Problem;

    async fn from_request(request: Request, service: &Arc<Service>) -> Result<Self, Problem> {
        let media_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let media_type = media_type.unwrap_or_default().to_owned();
        let has_type = |wanted: &str| media_type.to_ascii_lowercase().starts_with(wanted);
        let HeldBody { bytes, share } = HeldBody::from_request(request, service).await?;
        if bytes.is_empty() {
            return Err(Code::BadRequest.saying("the body is empty; send an image, a form of images, or JSON vectors"));
        }
        // Callers often leave out the type, and no image starts as JSON does.
        let is_json =
            has_type("application/json") || without_byte_order_mark(&bytes).trim_ascii_start().starts_with(b"{");
        let content = if has_type("multipart/") {
            Content::Images(files_of_form(bytes, &media_type).await?)
        } else if is_json {
            Content::Json(bytes)
        } else {
            Content::Images(vec![File { name: None, bytes: bytes.into() }])
        };
        if matches!(content, Content::Images(_)) && service.embedder.is_none() {
            return Err(no_model());
        }
        Ok(Self { content, share })
    }
}

pub(crate) fn no_model() -> Problem {
    Code::NoModel.saying("this server has no model for images; it takes vectors as JSON")
}

async fn files_of_form(form: Bytes, media_type: &str) -> Result<Vec<File>, Problem> {
    let malformed = |cause: multer::Error| Code::BadRequest.saying(format!("the form cannot be read: {cause}"));
    let boundary = multer::parse_boundary(media_type).map_err(malformed)?;
    let mut parts = multer::Multipart::new(futures_util::stream::iter([Ok::<_, Infallible>(form)]), boundary);
    let mut files = Vec::new();
    while let Some(part) = parts.next_field().await.map_err(malformed)? {
        if files.len() == MOST_IMAGES {
            return Err(Code::TooLarge.saying(format!("the form is past the limit of {MOST_IMAGES} images")));
        }
        if part.file_name().is_none() && part.content_type().is_none_or(|media_type| media_type.type_() == "text") {
            return Err(Code::BadRequest.saying("a part of the form is no file; settings are query parameters"));
        }
        // Some callers send the file's whole path.
        let name = part.file_name().and_then(|path| path.rsplit(['/', '\\']).next());
        let name = name.filter(|name| !name.is_empty()).map(String::from);
        files.push(File { name, bytes: part.bytes().await.map_err(malformed)?.into() });
    }
    if files.is_empty() {
        return Err(Code::BadRequest.saying("the form has no image"));
    }
    Ok(files)
}

impl Upload {
    /// Takes a place in the lane, checks the upload, and in its turn gives its data to `work`.
    pub async fn run<T: IntoResponse>(
        self,
        lane: &Lane,
        options: UploadOptions,
        work: impl FnOnce(&Gallery, Data) -> Result<T, Problem> + Send + 'static,
    ) -> Result<Response, Problem> {
        let Self { content, share } = self;
        let place = lane.queue.join()?;
        let check = move || Ok((options.check(content)?, place, share));
        let (Checked { data, pixels }, place, share) = off_thread(check).await?;
        let gallery = Arc::clone(&lane.gallery);
        let work = move || {
            let _held = share;
            work(&gallery, data)
        };
        place.run(pixels.div_ceil(PIXELS_OF_A_TURN) as u32, work).await
    }
}

impl UploadOptions {
    fn check(self, content: Content) -> Result<Checked, Problem> {
        let Checked { data, pixels } = match content {
            Content::Images(files) => self.check_images(files)?,
            Content::Json(bytes) => Checked { data: self.check_vectors(&bytes)?.into(), pixels: 0 },
        };
        Ok(Checked { data: data.with(self.reading), pixels })
    }

    fn check_images(&self, files: Vec<File>) -> Result<Checked, Problem> {
        let (names, mut files): (Vec<_>, Vec<_>) = files.into_iter().map(|file| (file.name, file.bytes)).unzip();
        let mut ids = self.ids(names)?;
        let mut pixels = 0;
        for (file, id) in files.iter().zip(&ids) {
            // A file without a header is left to the decoder, which says what is wrong with it.
            let claimed = claimed_pixels(file).unwrap_or(0);
            if claimed > MOST_PIXELS {
                return Err(
                    Code::TooLarge.saying(format!("{id} has {claimed} pixels, past the limit of {MOST_PIXELS}"))
                );
            }
            pixels += claimed;
        }
        let images = match self.face {
            None => ImageSource::from_encoded(files),
            Some(number) if files.len() == 1 => {
                ids[0] += &format!("#{number}");
                ImageSource::from_encoded_region(files.remove(0), number)
            }
            Some(_) => return Err(Code::BadRequest.saying("`face` is for one image, and the form has several")),
        };
        Ok(Checked { data: images.with_ids(ids).map_err(Problem::internal)?.into(), pixels })
    }

    fn check_vectors(&self, json: &[u8]) -> Result<Embeddings, Problem> {
        if self.face.is_some() {
            return Err(Code::BadRequest.saying("`face` is for an image, and not for vectors"));
        }
        let Vectors { vectors, ids } = parse_json(json, r#"{"vectors": [[0.1, 0.2], [0.3, 0.4]]}"#)?;
        if vectors.len() > MOST_VECTORS {
            return Err(Code::TooLarge.saying(format!("the body is past the limit of {MOST_VECTORS} vectors")));
        }
        if vectors.iter().flatten().any(|value| value.abs() > LARGEST_VALUE) {
            return Err(Code::BadVectors.saying(format!("a value is beyond {LARGEST_VALUE:e}; scale the vectors down")));
        }
        let names = match ids {
            Some(ids) if ids.len() == vectors.len() => ids.into_iter().map(Some).collect(),
            Some(_) => return Err(Code::BadVectors.saying("give one id for each vector, or none")),
            None => vec![None; vectors.len()],
        };
        let ids = self.ids(names)?;
        Embeddings::from_rows(vectors)
            .and_then(|rows| rows.with_ids(ids))
            .map_err(|cause| Code::BadVectors.saying(cause))
    }

    /// An id for each item, from its name if it has one. No two are the same, or they would pass for one photo.
    fn ids(&self, mut names: Vec<Option<String>>) -> Result<Vec<String>, Problem> {
        match (&self.id, &mut names[..]) {
            (None, _) => {}
            (Some(id), [only]) => *only = Some(id.clone()),
            (Some(_), _) => return Err(Code::BadRequest.saying("`id` is for one image or one vector")),
        }
        let mut taken = HashSet::new();
        let mut ids = Vec::new();
        for (number, name) in names.into_iter().enumerate() {
            let name = match name {
                Some(name) => checked_id(name)?,
                None if self.makes_ids => hex::encode(rand::random::<[u8; 6]>()),
                None => number.to_string(),
            };
            let mut id = name.clone();
            let mut copy = 1;
            while !taken.insert(id.clone()) {
                copy += 1;
                id = format!("{name}~{copy}");
            }
            ids.push(id);
        }
        Ok(ids)
    }
}

/// Refuses an id that no route could name afterwards, or that the gallery would take for a path of this machine.
fn checked_id(id: String) -> Result<String, Problem> {
    let is_path = matches!(&*id, "." | "..") || std::path::Path::new(&id).has_root();
    if id.is_empty() || id.len() > MOST_ID_BYTES || is_path {
        let requirement =
            "an id or a file's name needs 1 to 1,024 bytes, and must not be `.`, `..` or an absolute path";
        return Err(Code::BadRequest.saying(requirement));
    }
    Ok(id)
}
