//! What a server counts, for Prometheus. No label holds anything that a caller chose.

use std::time::Duration;

use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

/// The names and the values of a metric's labels.
type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Labels<3>, Counter>,
    request_seconds: Family<Labels<2>, Histogram>,
    answers: Family<Labels<1>, Counter>,
    batch_images: Histogram,
    batch_seconds: Histogram,
    queued: Family<Labels<1>, Gauge>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("multiverse"),
            requests: Family::default(),
            request_seconds: Family::new_with_constructor(histogram_of_seconds),
            answers: Family::default(),
            batch_images: Histogram::new(exponential_buckets(1.0, 2.0, 6)),
            batch_seconds: histogram_of_seconds(),
            queued: Family::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("requests", "Requests that were answered", metrics.requests.clone());
        registry.register("request_seconds", "The time from a request to its answer", metrics.request_seconds.clone());
        registry.register("answers", "Queries that were named, unknown or unusable", metrics.answers.clone());
        registry.register("batch_images", "The images that were embedded together", metrics.batch_images.clone());
        registry.register("batch_seconds", "The time that the model took for a batch", metrics.batch_seconds.clone());
        registry.register("queued_requests", "Requests that are running or waiting", metrics.queued.clone());
        metrics
    }

    pub fn count_request(&self, method: &str, route: &str, status: u16, time: Duration) {
        let method = ("method", method.to_owned());
        let route = ("route", route.to_owned());
        self.request_seconds.get_or_create(&[method.clone(), route.clone()]).observe(time.as_secs_f64());
        self.requests.get_or_create(&[method, route, ("status", status.to_string())]).inc();
    }

    pub fn count_answer(&self, answer: &'static str) {
        self.answers.get_or_create(&[("answer", answer.into())]).inc();
    }

    pub fn count_batch(&self, images: usize, time: Duration) {
        self.batch_images.observe(images as f64);
        self.batch_seconds.observe(time.as_secs_f64());
    }

    pub fn set_queue_length(&self, queue: &'static str, length: usize) {
        self.queued.get_or_create(&[("queue", queue.into())]).set(length as i64);
    }

    /// All metrics in Prometheus's text format.
    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_text::encode(&mut text, &self.registry);
        text
    }
}

/// From a millisecond to half a minute.
fn histogram_of_seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 2.0, 16))
}
