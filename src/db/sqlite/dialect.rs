//! Rewrites the two forms of Transact-SQL that DBAs type at a system database.

use std::ops::Range;

use super::sql::{Token, tokenize};

/// `select top N` gets a `limit`, and `truncate table` becomes a `delete`.
pub fn to_sqlite(text: &str) -> String {
    let tokens = tokenize(text);
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for index in 0..tokens.len() {
        match &tokens[index..] {
            [truncate, table, name, ..] if truncate.is("truncate") && table.is("table") => {
                // Transact-SQL needs nothing between two statements.
                let delete = format!("; delete from {};", name.text);
                edits.push((truncate.span.start..name.span.end, delete));
            }
            [before, top, count, rest @ ..] if opens_list(before) && top.is("top") => {
                if let (Ok(rows), Some(last)) = (count.text.parse::<u64>(), end_of_query(rest)) {
                    edits.push((top.span.start..count.span.end, String::new()));
                    edits.push((last.span.end..last.span.end, format!(" limit {rows}")));
                }
            }
            _ => {}
        }
    }

    edits.sort_by_key(|(span, _)| span.start);
    let (mut rewritten, mut copied_to) = (String::new(), 0);
    for (span, replacement) in edits {
        if let Some(unchanged) = text.get(copied_to..span.start) {
            rewritten.push_str(unchanged);
            rewritten.push_str(&replacement);
            copied_to = span.end;
        }
    }
    rewritten + &text[copied_to..]
}

fn opens_list(token: &Token<'_>) -> bool {
    ["select", "distinct", "all"]
        .iter()
        .any(|word| token.is(word))
}

/// The last token before a `;`, or before the parenthesis that closes round the query.
fn end_of_query<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t Token<'a>> {
    let mut depth = 0_i64;
    let is_inside = |token: &&Token<'_>| {
        depth += i64::from(token.text == "(") - i64::from(token.text == ")");
        depth >= 0 && token.text != ";" && !token.is("truncate")
    };
    tokens.iter().take_while(is_inside).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_two_forms_are_rewritten() {
        for (typed, rewritten) in [
            (
                "select top 3 * from t -- c",
                "select  * from t limit 3 -- c",
            ),
            (
                "select a from (SELECT distinct TOP 2 a from t order by (a)) x; select 1",
                "select a from (SELECT distinct  a from t order by (a) limit 2) x; select 1",
            ),
            (
                "truncate table a truncate table b",
                "; delete from a; ; delete from b;",
            ),
            (
                "select top, 'select top 1 x' from t",
                "select top, 'select top 1 x' from t",
            ),
            (
                "truncate table truncate table",
                "; delete from truncate; table",
            ),
        ] {
            assert_eq!(to_sqlite(typed), rewritten);
        }
    }
}
