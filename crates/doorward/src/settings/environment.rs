//! The `DOORWARD_*` variables.

use std::env::VarError;
use std::fmt::Display;
use std::str::FromStr;

use doorward_judges::JudgeSettings;
use doorward_web::SearchSettings;

use super::Settings;

pub(super) fn apply(
    settings: &mut Settings,
    variable: impl Fn(&str) -> Result<String, VarError>,
) -> Result<(), String> {
    let variables = Variables(variable);
    let Settings { judge, web_search, server, limits, database, .. } = settings;

    // The file's key and address are for the service that the file chose, and go to no other.
    if let Some(kind) = variables.parse("JUDGE_TYPE")? {
        if judge.kind.is_hosted() && judge.kind != kind {
            *judge = JudgeSettings::default();
        }
        judge.kind = kind;
    }
    if let Some(provider) = variables.read("WEB_SEARCH_PROVIDER", SearchSettings::vendor_named)? {
        if web_search.provider.is_some() && web_search.provider != provider {
            *web_search = SearchSettings::default();
        }
        web_search.provider = provider;
    }

    variables.set_some("JUDGE_API_KEY", &mut judge.api_key)?;
    variables.set_some("JUDGE_MODEL", &mut judge.model)?;
    variables.set_some("JUDGE_BASE_URL", &mut judge.base_url)?;
    variables.set("JUDGE_ALLOW_PLAIN_HTTP", &mut judge.allow_plain_http)?;
    variables.set("JUDGE_ONLY_WHEN_UNSURE", &mut judge.only_when_unsure)?;
    variables.set_some("WEB_SEARCH_API_KEY", &mut web_search.api_key)?;
    variables.set_some("WEB_SEARCH_BASE_URL", &mut web_search.base_url)?;
    variables.set("WEB_SEARCH_ALLOW_PLAIN_HTTP", &mut web_search.allow_plain_http)?;
    variables.set("LIMITS_MODEL_INPUT_PER_MIN", &mut limits.model_input_per_min)?;
    variables.set_some("SERVER_METRICS_TOKEN", &mut server.metrics_token)?;
    variables.set_some("DATABASE_URL", &mut database.url)
}

struct Variables<F>(F);

impl<F: Fn(&str) -> Result<String, VarError>> Variables<F> {
    fn set<T: FromStr<Err: Display>>(&self, name: &str, setting: &mut T) -> Result<(), String> {
        if let Some(value) = self.parse(name)? {
            *setting = value;
        }
        Ok(())
    }

    fn set_some<T: FromStr<Err: Display>>(
        &self,
        name: &str,
        setting: &mut Option<T>,
    ) -> Result<(), String> {
        *setting = self.parse(name)?.or(setting.take());
        Ok(())
    }

    fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, String> {
        self.read(name, str::parse)
    }

    /// An empty variable is unset, since that is what a template leaves behind.
    fn read<T, E: Display>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>, String> {
        let name = format!("DOORWARD_{name}");
        match self.0(&name).as_deref().map(str::trim) {
            Ok("") | Err(VarError::NotPresent) => Ok(None),
            Ok(text) => parse(text).map(Some).map_err(|why| format!("{name}: {why}")),
            Err(VarError::NotUnicode(_)) => Err(format!("{name}: this is not UTF-8")),
        }
    }
}

#[cfg(test)]
mod tests {
    use doorward_judges::JudgeType;
    use doorward_web::Vendor;

    use super::*;

    const FILE: &str = r#"
        judge = { type = "typesafe", api_key = "a", model = "from-file" }
        web_search = { provider = "brave", api_key = "b" }
        limits.model_input_per_min = 5
    "#;

    fn overridden(variables: &[(&str, &str)]) -> Result<Settings, String> {
        let mut settings = toml::from_str(FILE).unwrap();
        let find = |name: &str| variables.iter().find(|variable| variable.0 == name);
        apply(&mut settings, |name| {
            find(name).map(|found| found.1.into()).ok_or(VarError::NotPresent)
        })?;
        Ok(settings)
    }

    #[test]
    fn a_variable_wins_over_the_file_unless_it_is_empty() {
        let settings = overridden(&[
            ("DOORWARD_JUDGE_TYPE", "typesafe"),
            ("DOORWARD_JUDGE_MODEL", ""),
            ("DOORWARD_LIMITS_MODEL_INPUT_PER_MIN", "9\r"),
        ])
        .unwrap();
        assert_eq!(settings.judge.model.as_deref(), Some("from-file"));
        assert_eq!(settings.limits.model_input_per_min, 9);
    }

    #[test]
    fn one_service_never_gets_the_key_that_the_file_holds_for_another() {
        let Settings { judge, web_search, .. } =
            overridden(&[("DOORWARD_JUDGE_TYPE", "chat"), ("DOORWARD_WEB_SEARCH_PROVIDER", "exa")])
                .unwrap();
        assert_eq!((judge.kind, web_search.provider), (JudgeType::Chat, Some(Vendor::Exa)));
        assert!(judge.api_key.is_none() && web_search.api_key.is_none());
    }

    #[test]
    fn a_bad_value_is_refused_by_name_and_not_repeated() {
        for name in [
            "JUDGE_TYPE",
            "JUDGE_API_KEY",
            "WEB_SEARCH_PROVIDER",
            "LIMITS_MODEL_INPUT_PER_MIN",
            "DATABASE_URL",
        ] {
            let name = format!("DOORWARD_{name}");
            let message = overridden(&[(&name, "a marker")]).unwrap_err();
            assert!(message.starts_with(&name) && !message.contains("marker"), "{message}");
        }
    }
}
