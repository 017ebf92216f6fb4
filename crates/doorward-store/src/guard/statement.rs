//! Statements whose length depends on their data. Values are always bound, never written in.

use doorward_guard::Label;
use serde::de::DeserializeOwned;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, query};

use crate::columns::Columns;
use crate::{Page, StoreError};

pub(super) type Statement<'q> = Query<'q, Any, AnyArguments>;

const MOST_ROWS: usize = 128;

/// Inserts many rows with few statements. `head` ends in the list of `columns` names.
pub(super) async fn insert_all<'r, T>(
    connection: &mut AnyConnection,
    [head, tail]: [&'static str; 2],
    mut rows: &'r [T],
    bind: impl Fn(Statement<'r>, &'r T) -> Statement<'r>,
) -> sqlx::Result<()> {
    // SQLite looks a numbered parameter up in a list, which is quadratic in a long statement.
    let is_numbered = connection.backend_name() != "SQLite";
    let columns = 1 + head.matches(',').count();
    while !rows.is_empty() {
        // Powers of two, so that a few prepared statements serve every size.
        let (now, later) = rows.split_at(1 << rows.len().min(MOST_ROWS).ilog2());
        let mut sql = format!("{head} VALUES (");
        for index in 0..now.len() * columns {
            sql += match index % columns {
                _ if index == 0 => "",
                0 => "),(",
                _ => ",",
            };
            if is_numbered { sql += &format!("${}", index + 1) } else { sql.push('?') }
        }
        let statement = query(AssertSqlSafe(format!("{sql}) {tail}")));
        now.iter().fold(statement, &bind).execute(&mut *connection).await?;
        rows = later;
    }
    Ok(())
}

/// A page of the records that meet `condition`, and have each of the values that is given.
pub(super) async fn newest<T: DeserializeOwned>(
    pool: &AnyPool,
    source: [&'static str; 2],
    values: &[(&'static str, Option<&str>)],
    page: Page,
) -> Result<Vec<T>, StoreError> {
    newest_outside(pool, source, values, &[], page).await
}

/// The same, without the records of some `tasks`.
pub(super) async fn newest_outside<T: DeserializeOwned>(
    pool: &AnyPool,
    [table, condition]: [&'static str; 2],
    values: &[(&'static str, Option<&str>)],
    tasks: &[Label],
    page: Page,
) -> Result<Vec<T>, StoreError> {
    let equal = values.iter().filter_map(|&(column, value)| Some((column, "=", value?)));
    let given: Vec<_> =
        equal.chain(tasks.iter().map(|task| ("COALESCE(task, '')", "<>", &**task))).collect();
    let tests: String = (3..)
        .zip(&given)
        .map(|(number, (column, test, _))| format!(" AND {column} {test} ${number}"))
        .collect();
    let sql = format!(
        "SELECT record FROM {table} WHERE id < $1 AND {condition}{tests} ORDER BY id DESC LIMIT $2"
    );
    let list = query(AssertSqlSafe(sql)).bind(page.upper_id()).bind(i64::from(page.limit));
    records(
        &given
            .into_iter()
            .fold(list, |list, (_, _, value)| list.bind(value))
            .fetch_all(pool)
            .await?,
    )
}

pub(super) fn records<T: DeserializeOwned>(rows: &[AnyRow]) -> Result<Vec<T>, StoreError> {
    Ok(rows.iter().map(Columns::record).collect::<Result<_, _>>()?)
}

pub(super) fn json(record: &impl serde::Serialize) -> String {
    serde_json::to_string(record).expect("records have only text keys")
}

/// A count as the databases hold it.
pub(super) fn signed(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
