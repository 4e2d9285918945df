//! Follows a workflow's progress and warnings, cancels another, and reads the remedy out of an error.

use std::time::{Duration, Instant};

use multiverse::{Compare, Embeddings, Error, Event, Fit, Labels, Observer, Warning, write_sample_data};

/// Prints what a workflow reports, and stops it at a deadline.
struct Console {
    deadline: Instant,
}

impl Observer for Console {
    fn on_event(&self, event: Event<'_>) {
        match event {
            Event::Started { task, .. } | Event::Note(task) => eprintln!("{task}"),
            Event::Warning(warning) => match warning.downcast_ref::<Warning>() {
                Some(Warning::OnlyCosine { found, least }) => eprintln!("Add {} more class(es)", least - found),
                _ => eprintln!("warning: {warning}"),
            },
            _ => {}
        }
    }

    fn is_cancelled(&self) -> bool {
        Instant::now() >= self.deadline
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    write_sample_data(folder.path(), 0)?;
    let table = folder.path().join("table.csv");
    let patient = Console { deadline: Instant::now() + Duration::from_secs(60) };

    // Five classes are too few to fit a scorer on, which gives a typed warning.
    let angles = (0..40u8).map(|row| f32::from(row % 5) + f32::from(row) / 200.0);
    let values = Vec::from_iter(angles.flat_map(|angle| [angle.cos(), angle.sin()]));
    let labels = Labels::from_names((0..40).map(|row| format!("class {}", row % 5)));
    Compare::default().run(Embeddings::from_f32(&values, 2)?.with_labels(labels)?, &patient)?;

    let outcome = Compare::default().run(&table, &Console { deadline: Instant::now() });
    assert!(matches!(outcome, Err(Error::Cancelled(_))));

    // A scorer does not replace a file of another kind. The error names the setting that would allow it.
    let taken = folder.path().join("taken.safetensors");
    std::fs::write(&taken, "Somebody's notes")?;
    let fit = Fit { out: Some(taken.into()), ..Fit::default() };
    if let Err(error) = fit.run(&table, &patient) {
        println!("{error}");
        error.settings().iter().for_each(|setting| println!("See the setting `{}`", setting.name));
    }
    Ok(())
}
