//! Embedding together the images of requests that arrive together.
//!
//! Nothing waits for a batch to fill. A batch is whatever came while the one before it was running.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Instant;

use multiverse::{Embedder, Embeddings, Error, ImageModel, ImageSet, ImageSpec, Labels, Observer, Result, Silent};

use crate::metrics::Metrics;

/// A request hands over so many images at a time, so that a large one does not hold up the others.
const IMAGES_AT_A_TIME: usize = 8;
/// A batch takes no more jobs once it has so many images, since larger ones are no faster for each.
const FULL_BATCH: usize = 16;

/// A model that passes its images to the one thread which runs the real model.
struct Batching {
    embedder: Arc<Embedder>,
    jobs: Sender<Job>,
}

/// Some images of one request.
struct Job {
    count: usize,
    pixels: Vec<u8>,
    /// Takes their embeddings, one after another.
    reply: Sender<Result<Vec<f64>>>,
}

/// An embedder with the same results, which embeds together the images that several threads give it at once.
pub(crate) fn batching(embedder: Arc<Embedder>, metrics: Arc<Metrics>) -> std::io::Result<Embedder> {
    let (jobs, waiting) = channel();
    let worker = Worker { embedder: Arc::clone(&embedder), metrics };
    std::thread::Builder::new().name("embedding".into()).spawn(move || worker.serve(&waiting))?;
    Ok(embedder.with_model(Batching { embedder: Arc::clone(&embedder), jobs }))
}

impl ImageModel for Batching {
    fn dimensions(&self) -> usize {
        self.embedder.model().dimensions()
    }

    fn image_spec(&self) -> ImageSpec {
        self.embedder.model().image_spec()
    }

    fn embed(&self, images: &ImageSet, _: &dyn Observer) -> Result<Embeddings> {
        let length = images.spec().image_bytes();
        let mut values = Vec::new();
        for rows in Vec::from_iter(0..images.len()).chunks(IMAGES_AT_A_TIME) {
            let mut pixels = vec![0; rows.len() * length];
            for (&row, out) in rows.iter().zip(pixels.chunks_mut(length)) {
                images.read(row, out)?;
            }
            let (reply, answer) = channel();
            self.jobs.send(Job { count: rows.len(), pixels, reply }).map_err(|_| model_panicked())?;
            values.extend(answer.recv().map_err(|_| model_panicked())??);
        }
        Ok(Embeddings::new(values, self.dimensions())?)
    }
}

struct Worker {
    embedder: Arc<Embedder>,
    metrics: Arc<Metrics>,
}

impl Worker {
    /// Runs batches until every sender is gone.
    fn serve(&self, waiting: &Receiver<Job>) {
        while let Ok(first) = waiting.recv() {
            let mut count = first.count;
            let mut jobs = vec![first];
            while count < FULL_BATCH
                && let Ok(job) = waiting.try_recv()
            {
                count += job.count;
                jobs.push(job);
            }
            self.answer(&jobs);
        }
    }

    fn answer(&self, jobs: &[Job]) {
        match (self.embed(jobs), jobs) {
            (Ok(rows), _) => {
                let mut values = rows.values().iter().copied();
                for job in jobs {
                    let _ = job.reply.send(Ok(values.by_ref().take(job.count * rows.dimensions()).collect()));
                }
            }
            (Err(error), [job]) => {
                let _ = job.reply.send(Err(error));
            }
            // One caller's image must not fail the request of another.
            (Err(_), _) => jobs.chunks(1).for_each(|job| self.answer(job)),
        }
    }

    fn embed(&self, jobs: &[Job]) -> Result<Embeddings> {
        let started = Instant::now();
        let count = jobs.iter().map(|job| job.count).sum();
        let pixels = Vec::from_iter(jobs.iter().map(|job| &job.pixels[..])).concat();
        let model = self.embedder.model();
        let labels = Labels::from_names(std::iter::repeat_n("", count));
        let images = ImageSet::from_pixels(model.image_spec(), pixels, labels)?;
        let rows = catch_unwind(AssertUnwindSafe(|| model.embed(&images, &Silent))).map_err(|_| model_panicked())?;
        self.metrics.count_batch(count, started.elapsed());
        rows
    }
}

fn model_panicked() -> Error {
    Error::Other("the model panicked".into())
}

#[cfg(test)]
mod tests {
    use multiverse::Pipeline;

    use super::*;

    /// Gives each image of one pixel its own value, and fails on a batch that has a black one.
    struct Echo;

    impl ImageModel for Echo {
        fn dimensions(&self) -> usize {
            1
        }

        fn image_spec(&self) -> ImageSpec {
            ImageSpec::new(1, 1)
        }

        fn embed(&self, images: &ImageSet, _: &dyn Observer) -> Result<Embeddings> {
            let mut values = Vec::new();
            for row in 0..images.len() {
                let mut pixel = [0];
                images.read(row, &mut pixel)?;
                assert_ne!(pixel, [0]);
                values.push(f64::from(pixel[0]));
            }
            Ok(Embeddings::new(values, 1)?)
        }
    }

    /// The reply to each of these jobs, which are all waiting when the worker starts, and the metrics afterwards.
    fn replies_to(jobs: &[&[u8]]) -> (Vec<Option<Vec<f64>>>, String) {
        let (sender, waiting) = channel();
        let mut answers = Vec::new();
        for pixels in jobs {
            let (reply, answer) = channel();
            sender.send(Job { count: pixels.len(), pixels: pixels.to_vec(), reply }).unwrap();
            answers.push(answer);
        }
        drop(sender);
        let embedder = Embedder::new(Echo, Pipeline::new("echo".into(), "0".into())).into();
        let worker = Worker { embedder, metrics: Metrics::new().into() };
        worker.serve(&waiting);
        (answers.iter().map(|answer| answer.recv().unwrap().ok()).collect(), worker.metrics.text())
    }

    #[test]
    fn waiting_jobs_share_a_batch_and_each_gets_its_own_rows() {
        let (replies, metrics) = replies_to(&[&[1], &[2, 3], &[4]]);
        assert_eq!(replies, [Some(vec![1.0]), Some(vec![2.0, 3.0]), Some(vec![4.0])]);
        assert!(metrics.contains("multiverse_batch_images_count 1\n"), "{metrics}");
    }

    #[test]
    fn an_image_that_fails_the_model_fails_only_its_own_request() {
        let (replies, _) = replies_to(&[&[1], &[2, 0], &[4]]);
        assert_eq!(replies, [Some(vec![1.0]), None, Some(vec![4.0])]);
    }
}
