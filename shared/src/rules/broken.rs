//! Breaks one rule on purpose, so that a test can see what the libraries that ship do after a bug.
//!
//! It is the rule that `QUERY_AUDIT_TEST_PANIC` names in the server's environment, which no client can change.

use std::sync::LazyLock;

use super::{Call, Check, Foresight, Rule, Sighting, Watcher};

const VARIABLE: &str = "QUERY_AUDIT_TEST_PANIC";

static BROKEN: LazyLock<Option<Rule>> = LazyLock::new(|| {
    let rule = super::find(&std::env::var(VARIABLE).ok()?)?;
    let check = match rule.check {
        Check::Statement(_) => Check::Statement(|_, _, _, _| fail()),
        Check::Sequence(_) => Check::Sequence(|_| Box::new(Broken)),
        Check::Foreseen(_) => Check::Foreseen(|_| Box::new(Broken)),
        Check::Audit => return None,
    };
    Some(Rule { check, ..*rule })
});

impl Rule {
    pub(crate) fn or_broken(&'static self) -> &'static Rule {
        BROKEN.as_ref().filter(|broken| broken.id == self.id).unwrap_or(self)
    }
}

fn fail() -> ! {
    panic!("{VARIABLE} is set")
}

struct Broken;

impl Watcher for Broken {
    fn call(&mut self, _: &Call, _: &mut Vec<Sighting>) {
        fail()
    }
}

impl Foresight for Broken {
    fn foresee(&mut self, _: &Call, _: &mut Vec<Sighting>) {
        fail()
    }
}
