//! `doorward init`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::Failure;
use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::terminal::escaped;

const TEMPLATE: &str = include_str!("settings/template.toml");

pub fn run(named: Option<PathBuf>) -> Result<Outcome, Failure> {
    let option = if named.is_some() { " with the same --config" } else { "" };
    let path = named.or_else(Settings::usual_file);
    let path =
        path.ok_or("there is no home folder to keep settings in; name a file with --config")?;
    let shown = escaped(&path.display().to_string());
    let written = fs::create_dir_all(path.parent().unwrap_or(&path))
        .and_then(|()| File::create_new(&path))
        .and_then(|mut file| file.write_all(TEMPLATE.as_bytes()));
    written.map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => format!("{shown} exists already, and was left as it is"),
        _ => format!("cannot write {shown}: {error}"),
    })?;
    writeln!(
        io::stdout(),
        "Wrote {shown}\nAdd an endpoint to it, and then run `doorward doctor`{option}."
    )?;
    Ok(Outcome::Pass)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_in_the_template_is_a_valid_setting() {
        let is_setting = |line: &&str| !line.is_empty() && !line.starts_with(' ');
        let lines = TEMPLATE.lines().filter_map(|line| line.strip_prefix('#').filter(is_setting));
        let settings: Settings = toml::from_str(&lines.collect::<Vec<_>>().join("\n")).unwrap();
        let (setup, mistakes) = settings.guard_with_mistakes();
        assert!(!setup.rules.tasks.is_empty());
        assert!(mistakes.iter().all(|mistake| mistake.ends_with("is not set")), "{mistakes:?}");
    }
}
