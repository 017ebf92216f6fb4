//! Measures [`off_purpose`] on `{"purpose", "on": [...], "off": [...]}` lines from standard input.

use std::error::Error;
use std::time::Instant;

use doorward_scan::off_purpose;

#[derive(serde::Deserialize)]
struct Row {
    purpose: String,
    on: Vec<String>,
    off: Vec<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut on, mut off) = (Vec::new(), Vec::new());
    let started = Instant::now();
    for row in serde_json::Deserializer::from_reader(std::io::stdin().lock()).into_iter() {
        let row: Row = row?;
        on.extend(row.on.iter().map(|message| off_purpose(&row.purpose, message)));
        off.extend(row.off.iter().map(|message| off_purpose(&row.purpose, message)));
    }
    let each = started.elapsed().div_f64((on.len() + off.len()).max(1) as f64);
    for (name, probabilities) in [("on purpose", on), ("off purpose", off)] {
        let flagged = probabilities.iter().filter(|&&probability| probability >= 0.7).count();
        let share = 100.0 * flagged as f64 / probabilities.len() as f64;
        println!("{name}: {flagged} of {} flagged, {share:.1}%", probabilities.len());
    }
    println!("{each:.1?} a message");
    Ok(())
}
