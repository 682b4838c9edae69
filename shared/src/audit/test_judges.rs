//! The judges of the tests that have TOML of their own.

use std::rc::Rc;

use foldhash::HashMap;

use super::judge::Judge;
use crate::config::InForce;
use crate::engine::Engine;
use crate::journal::Ref;

pub(super) struct TestJudges {
    /// Read beforehand, since TOML also applies to the calls that its test made before it came.
    attached: HashMap<Ref, Vec<String>>,
    /// The tests of one class have the same TOML, and share a judge.
    made: HashMap<(usize, Vec<String>), usize>,
    engine: Engine,
}

impl TestJudges {
    pub fn new(attached: HashMap<Ref, Vec<String>>, engine: Engine) -> TestJudges {
        TestJudges { attached, made: HashMap::default(), engine }
    }

    /// The test's judge among `judges`, where `usual` is its database's.
    pub fn of(&mut self, test: Ref, usual: usize, judges: &mut Vec<Judge>) -> usize {
        let Some(own) = self.attached.get(&test) else { return usual };
        *self.made.entry((usual, own.clone())).or_insert_with(|| {
            judges.push(Judge::for_test(&judges[usual].in_force, own, self.engine));
            judges.len() - 1
        })
    }
}

impl Judge {
    pub fn for_test(beneath: &Rc<InForce>, own: &[String], engine: Engine) -> Judge {
        match beneath.config.for_test(own) {
            Ok(config) => {
                Judge::new(Rc::new(InForce { databases: None, source: "configure_test".to_owned(), config }), engine)
            }
            Err(error) => {
                let mut judge = Judge::new(beneath.clone(), engine);
                judge.problem = Some(format!("a test's own configuration is no longer valid: {error}"));
                judge
            }
        }
    }
}
