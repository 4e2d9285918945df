//! The part of an image that a crop leaves.

use mv_core::Crop;

/// The side of LFW's and CASIA-WebFace's photos, and the box in them that the face about fills.
const FACE_PHOTO: u32 = 250;
const FACE_BOX: [u32; 4] = [65, 68, 120, 120];

/// Left, top, width and height within an image of this size.
pub(super) fn within(crop: Crop, width: u32, height: u32) -> Result<[u32; 4], String> {
    let fits =
        |start: u32, length: u32, whole: u32| length > 0 && start.checked_add(length).is_some_and(|end| end <= whole);
    match crop {
        Crop::Face if (width, height) == (FACE_PHOTO, FACE_PHOTO) => Ok(FACE_BOX),
        Crop::None | Crop::Face => Ok([0, 0, width, height]),
        Crop::Box(part @ [left, top, across, down]) if fits(left, across, width) && fits(top, down, height) => Ok(part),
        Crop::Box(_) => Err(format!("it is {width}x{height}, which does not contain the crop {crop}")),
    }
}
