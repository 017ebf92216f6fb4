//! The counters as stored. A check reads these, never the journal, and only on first use.

use std::collections::BTreeMap;

use doorward_guard::{Account, Calendar, Money, Posting, Span, Tally};
use jiff::Timestamp;
use sqlx::{AnyConnection, query};

use super::statement::{Statement, insert_all, signed};
use crate::columns::Columns;
use crate::{Store, StoreError};

impl Store {
    /// An account's buckets that still count.
    pub async fn postings(
        &self,
        account: &Account,
        at: &Calendar,
    ) -> Result<Vec<Posting>, StoreError> {
        let mut postings = Vec::new();
        for &span in account.spans() {
            let list = query(
                "SELECT bucket, money, requests, tokens FROM tallies
                 WHERE task = $1 AND person = $2 AND endpoint = $3 AND span = $4 AND bucket >= $5
                 ORDER BY bucket",
            );
            let list = name(list, account, span).bind(at.first_bucket(span));
            for row in list.fetch_all(&self.reader).await? {
                let (requests, tokens) = (row.count("requests")?, row.count("tokens")?);
                let tally = Tally { money: Money(row.count("money")?), requests, tokens };
                postings.push(Posting { span, bucket: signed(row.count("bucket")?), tally });
            }
        }
        Ok(postings)
    }

    /// Drops the minutes that no longer count, and the admissions that have expired.
    pub async fn sweep(&self, at: &Calendar) -> Result<(), StoreError> {
        let minutes = query("DELETE FROM tallies WHERE span = $1 AND bucket < $2");
        let minutes =
            minutes.bind(<&str>::from(Span::Trailing)).bind(at.first_bucket(Span::Trailing));
        minutes.execute(&self.writer).await?;
        let expired = query("DELETE FROM admissions WHERE expires_at < $1");
        expired.bind(Timestamp::as_millisecond(at.now)).execute(&self.writer).await?;
        Ok(())
    }
}

pub(super) async fn add(
    connection: &mut AnyConnection,
    sums: &BTreeMap<(Account, Span, i64), Tally>,
) -> sqlx::Result<()> {
    let upsert = [
        "INSERT INTO tallies (task, person, endpoint, span, bucket, money, requests, tokens)",
        "ON CONFLICT (task, person, endpoint, span, bucket) DO UPDATE SET
         money = tallies.money + excluded.money, requests = tallies.requests + excluded.requests,
         tokens = tallies.tokens + excluded.tokens",
    ];
    insert_all(
        connection,
        upsert,
        &Vec::from_iter(sums),
        |insert, ((account, span, bucket), tally)| {
            let amounts = [tally.money.0, tally.requests, tally.tokens].map(signed);
            amounts.into_iter().fold(name(insert, account, *span).bind(*bucket), Statement::bind)
        },
    )
    .await
}

fn name<'q>(statement: Statement<'q>, account: &'q Account, span: Span) -> Statement<'q> {
    let names = [account.task(), account.user(), account.endpoint()];
    let named = names
        .into_iter()
        .fold(statement, |statement, name| statement.bind(name.map_or("", |name| name)));
    named.bind(<&str>::from(span))
}
