//! `doorward.toml`, and the environment variables that override it.

mod environment;
mod file;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use doorward_judges::JudgeSettings;
use doorward_scan::{BuiltinJudge, Exemptions, Scanner};
use doorward_server::{Limits, ServerSettings};
use doorward_store::Location;
use doorward_web::SearchSettings;
use etcetera::BaseStrategy;
use serde::Deserialize;

use crate::{Failure, RUNTIME};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub judge: JudgeSettings,
    pub web_search: SearchSettings,
    pub server: ServerSettings,
    pub limits: Limits,
    scan: ScanSettings,
    database: DatabaseSettings,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ScanSettings {
    exempt: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DatabaseSettings {
    url: Option<Location>,
}

impl Settings {
    /// Reads the named file, else the user's own if there is one. The current folder is never
    /// searched: it may be a stranger's, and its settings could turn the judge off or name a server.
    pub fn load(named: Option<&Path>) -> Result<Self, Failure> {
        let usual = || {
            user_folder(|folders| folders.config_dir()).map(|folder| folder.join("doorward.toml"))
        };
        let path = named.map(Path::to_owned).or_else(|| usual().filter(|path| path.exists()));
        let mut settings = path.map(|path| file::read(&path)).transpose()?.unwrap_or_default();
        environment::apply(&mut settings, |name| std::env::var(name))?;
        Ok(settings)
    }

    /// The scanner that every command and the server use, unless there is no judge.
    pub fn scanner(&self) -> Result<Option<Scanner>, Failure> {
        let exemptions =
            Exemptions::new(&self.scan.exempt).map_err(|error| format!("scan.exempt: {error}"))?;
        let scanner =
            self.judge.scanner(|| Arc::new(BuiltinJudge::new()), || RUNTIME.handle().clone())?;
        Ok(scanner.map(|scanner| scanner.exempting(exemptions)))
    }

    /// Where the records are. A database URL wins over any data folder.
    pub fn database(&self, data_dir: Option<PathBuf>) -> Result<Location, Failure> {
        let folder = data_dir.or_else(|| self.server.data_dir.clone());
        let folder = folder.or_else(|| user_folder(|folders| folders.data_dir()));
        let location = self.database.url.clone().or(folder.as_deref().map(Location::in_folder));
        Ok(location.ok_or("there is no home folder to keep data in; name one with --data-dir")?)
    }
}

fn user_folder(pick: impl FnOnce(&dyn BaseStrategy) -> PathBuf) -> Option<PathBuf> {
    let folder = pick(&etcetera::choose_base_strategy().ok()?).join("doorward");
    folder.is_absolute().then_some(folder)
}
