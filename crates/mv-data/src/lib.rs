//! Readers and writers for images, arrays and data set layouts.
