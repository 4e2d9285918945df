/// The extent of a batch of images, in memory order: channels vary fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Images.
    pub batch: usize,
    /// Rows of an image.
    pub height: usize,
    /// Columns of an image.
    pub width: usize,
    /// Values at each pixel.
    pub channels: usize,
}

impl Shape {
    /// Values in the whole batch.
    pub fn values(self) -> usize {
        self.batch * self.image_values()
    }

    /// Values in one image.
    pub fn image_values(self) -> usize {
        self.height * self.width * self.channels
    }

    /// Pixels in the whole batch.
    pub fn pixels(self) -> usize {
        self.batch * self.height * self.width
    }
}
