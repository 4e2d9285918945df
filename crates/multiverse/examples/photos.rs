//! From a folder of photos to a decision.
use multiverse::{Compare, Verifier, Warnings};

fn main() -> multiverse::Result<()> {
    let warnings = Warnings::default();
    let compare = Compare { out: Some("verifier.safetensors".into()), ..Compare::default() };
    println!("{}", compare.run("photos", &warnings)?.ranking);

    let verifier = Verifier::open("verifier.safetensors", &warnings)?;
    println!("{}", verifier.same("a.jpg", "b.jpg", &warnings)?);
    warnings.messages().iter().for_each(|warning| eprintln!("warning: {warning}"));
    Ok(())
}
