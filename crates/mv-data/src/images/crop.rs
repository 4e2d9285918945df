//! The part of an image that a model looks at.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// The side of LFW's and CASIA-WebFace's photos, and the box in them that the face about fills.
const FACE_PHOTO: u32 = 250;
const FACE_BOX: [u32; 4] = [65, 68, 120, 120];

/// What is cut out of each upright image before it is resized.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Crop {
    /// The whole image.
    #[default]
    None,
    /// The face in a 250x250 photo framed like LFW's. An image of any other size is taken to be a tight crop already.
    Face,
    /// Left, top, width and height in pixels. An image that does not contain the box is an error.
    Box([u32; 4]),
}

impl Crop {
    /// Left, top, width and height within an image of this size.
    pub(super) fn within(self, width: u32, height: u32) -> Result<[u32; 4], String> {
        let fits = |start: u32, length: u32, whole: u32| {
            length > 0 && start.checked_add(length).is_some_and(|end| end <= whole)
        };
        match self {
            Self::Face if (width, height) == (FACE_PHOTO, FACE_PHOTO) => Ok(FACE_BOX),
            Self::None | Self::Face => Ok([0, 0, width, height]),
            Self::Box(part @ [left, top, across, down]) if fits(left, across, width) && fits(top, down, height) => {
                Ok(part)
            }
            Self::Box(_) => Err(format!("it is {width}x{height}, which does not contain the crop {self}")),
        }
    }
}

impl fmt::Display for Crop {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => formatter.write_str("none"),
            Self::Face => formatter.write_str("face"),
            Self::Box([left, top, width, height]) => write!(formatter, "{left},{top},{width},{height}"),
        }
    }
}

impl FromStr for Crop {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers: Result<Vec<u32>, _> = text.split(',').map(|number| number.trim().parse()).collect();
        match (text, numbers.as_deref()) {
            ("none", _) => Ok(Self::None),
            ("face", _) => Ok(Self::Face),
            (_, Ok(&[left, top, width, height])) if width > 0 && height > 0 => {
                Ok(Self::Box([left, top, width, height]))
            }
            _ => Err(Error::InvalidArgument(format!(
                "a crop is none, face or LEFT,TOP,WIDTH,HEIGHT in pixels, not {text:?}"
            ))),
        }
    }
}
