//! The flags for photos of people.

use std::path::PathBuf;

use multiverse::{FaceOptions, Landmarks, WhichFace};

use super::values::one_of;

#[derive(Clone, clap::Args)]
pub struct FaceArgs {
    /// The face detector: YuNet as an .onnx file, or hf:OWNER/NAME/PATH.onnx [default: OpenCV's, which is downloaded]
    #[arg(long, value_name = "FILE", help_heading = "Faces")]
    detector: Option<PathBuf>,
    /// Which face to take from a photo that shows several [default: central]
    #[arg(long, value_name = "FACE", help_heading = "Faces", value_parser = one_of(WhichFace::ALL, WhichFace::name))]
    which_face: Option<WhichFace>,
    /// Where the model wants the eyes, the nose and the corners of the mouth, in pixels of its input [default: as SFace
    /// and ArcFace do]
    #[arg(long, value_name = "X1,Y1,...,X5,Y5", help_heading = "Faces")]
    landmarks: Option<Landmarks>,
}

impl From<FaceArgs> for FaceOptions {
    fn from(FaceArgs { detector, which_face, landmarks }: FaceArgs) -> Self {
        Self { detector, which: which_face, landmarks }
    }
}
