//! For each rule's tests: runs all statement rules on the shop, and looks at what one of them is left to report.

use super::RULES;
use crate::capture::Input;
use crate::engine::Engine;
use crate::rules::testing::Shop;
use crate::rules::{Check, Options, Problem, Rule, Severity};

#[derive(Clone)]
pub(super) struct Case {
    rule: &'static Rule,
    shops: Vec<Shop>,
    options: Options,
    parameters: Vec<Input>,
}

impl Case {
    /// On each of the rule's engines.
    pub fn of(rule: &'static Rule) -> Case {
        let shops = rule.engines.iter().map(|&engine| Shop::new(engine)).collect();
        Case { rule, shops, options: Options::defaults(rule), parameters: Vec::new() }
    }

    pub fn on(&self, engines: &[Engine]) -> Case {
        Case {
            shops: self.shops.iter().filter(|shop| engines.contains(&shop.server.engine)).cloned().collect(),
            ..self.clone()
        }
    }

    pub fn on_postgres(&self) -> Case {
        self.on(&[Engine::Postgres])
    }

    pub fn on_innodb(&self) -> Case {
        self.on(Engine::INNODB)
    }

    pub fn with(&self, change: impl Fn(Shop) -> Shop) -> Case {
        Case { shops: self.shops.iter().cloned().map(change).collect(), ..self.clone() }
    }

    pub fn version(&self, version: u32) -> Case {
        self.with(|shop| Shop { server: crate::engine::Server { version, ..shop.server }, ..shop })
    }

    pub fn threshold(&self, threshold: f64) -> Case {
        Case { options: Options::of(vec![threshold]), ..self.clone() }
    }

    pub fn binding(&self, parameters: &[Input]) -> Case {
        Case { parameters: parameters.to_vec(), ..self.clone() }
    }

    /// Each gets the finding, at the rule's usual severity.
    #[track_caller]
    pub fn finds(&self, statements: &[&str]) -> &Case {
        self.finds_as(self.rule.severity, statements)
    }

    #[track_caller]
    pub fn finds_as(&self, severity: Severity, statements: &[&str]) -> &Case {
        for (shop, sql) in self.runs(statements) {
            let found: Vec<_> =
                self.problems(shop, sql).iter().map(|problem| problem.severity.unwrap_or(self.rule.severity)).collect();
            assert_eq!(found, [severity], "{} on {:?}: {sql}", self.rule.id, shop.server.engine);
        }
        self
    }

    #[track_caller]
    pub fn ignores(&self, statements: &[&str]) -> &Case {
        for (shop, sql) in self.runs(statements) {
            let details: Vec<_> = self.problems(shop, sql).into_iter().map(|problem| problem.detail).collect();
            assert!(details.is_empty(), "{} on {:?}: {sql}: {details:?}", self.rule.id, shop.server.engine);
        }
        self
    }

    #[track_caller]
    pub fn says(&self, sql: &str, detail: &str) -> &Case {
        self.gives(sql, detail, |problem| problem.detail)
    }

    #[track_caller]
    pub fn fixes(&self, sql: &str, fix: &str) -> &Case {
        self.gives(sql, fix, |problem| problem.fix)
    }

    #[track_caller]
    fn gives(&self, sql: &str, wanted: &str, text: fn(Problem) -> String) -> &Case {
        for (shop, sql) in self.runs(&[sql]) {
            assert_eq!(
                Vec::from_iter(self.problems(shop, sql).into_iter().map(text)),
                [wanted],
                "{:?}",
                shop.server.engine
            );
        }
        self
    }

    fn runs<'s>(&self, statements: &[&'s str]) -> Vec<(&Shop, &'s str)> {
        assert!(!self.shops.is_empty(), "{} has none of these engines", self.rule.id);
        self.shops.iter().flat_map(|shop| statements.iter().map(move |sql| (shop, *sql))).collect()
    }

    fn problems(&self, shop: &Shop, sql: &str) -> Vec<Problem> {
        let (statement, values) = shop.prepared(sql, &self.parameters);
        if let (Err(unparsed), false) = (&statement.query, self.rule.id == "unparsed-statement") {
            panic!("{sql}: {}", unparsed.reason);
        }
        let run = |rule: &Rule, options: &Options| {
            let mut found = Vec::new();
            if let (Check::Statement(check), true) = (&rule.check, rule.engines.contains(&shop.server.engine)) {
                check(&statement, &values, options, &mut found);
            }
            found
        };
        let winners = RULES.iter().filter(|rule| self.rule.yields_to.contains(&rule.id));
        let taken: Vec<_> =
            winners.flat_map(|rule| run(rule, &Options::defaults(rule))).map(|problem| problem.table).collect();
        run(self.rule, &self.options).into_iter().filter(|problem| !taken.contains(&problem.table)).collect()
    }
}
