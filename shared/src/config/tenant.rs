//! Reads a `[[tenant]]` block.

use super::ConfigError;
use super::section::Section;
use crate::names::Glob;
use crate::rules::Severity;
use crate::tenancy::{ColumnName, OneTenantPer, Tenant, Via};

const KEYS: &[&str] =
    &["column", "tables", "except", "allowed_functions", "via", "one_tenant_per", "trust_loaded_parents", "unanalysed"];
const PER: [(&str, OneTenantPer); 3] =
    [("statement", OneTenantPer::Statement), ("test", OneTenantPer::Test), ("off", OneTenantPer::Off)];

pub(super) fn tenant(section: &Section) -> Result<Tenant, ConfigError> {
    section.allow("key", KEYS)?;
    let names = |key: &str| {
        let names: Vec<_> = section.strings(key)?.unwrap_or_default().into_iter().map(str::trim).collect();
        if names.contains(&"") { Err(section.error_at(key, format!("{key} has a blank name"))) } else { Ok(names) }
    };
    let globs = |key: &str| Ok(names(key)?.into_iter().map(Glob::any_case).collect::<Vec<_>>());
    let via = names("via")?.into_iter().map(|text| {
        let message = || format!("via takes \"table.column\" or \"table.column -> parent.key\", not {text:?}");
        Via::parse(text).ok_or_else(|| section.error_at("via", message()))
    });
    let unqualified = |name: &str| name.rsplit('.').next().unwrap_or(name).trim_end_matches("()").to_lowercase();
    let tenant = Tenant {
        column: section.required("column", "[[tenant]]")?.trim().to_owned(),
        tables: section.table.contains_key("tables").then(|| globs("tables")).transpose()?,
        except: globs("except")?,
        allowed_functions: names("allowed_functions")?.into_iter().map(unqualified).collect(),
        via: via.collect::<Result<_, _>>()?,
        one_tenant_per: section.choice("one_tenant_per", &PER)?.unwrap_or(OneTenantPer::Statement),
        trust_loaded_parents: section.flag("trust_loaded_parents")?.unwrap_or(false),
        unanalysed: section
            .choice("unanalysed", &[("error", Severity::Error), ("warning", Severity::Warning)])?
            .unwrap_or(Severity::Error),
    };
    if tenant.tables.as_ref().is_some_and(Vec::is_empty) {
        let message = "tables is empty, which would protect nothing: leave it out to protect all that have the column";
        return Err(section.error_at("tables", message));
    }
    Ok(tenant)
}

impl Via {
    fn parse(text: &str) -> Option<Via> {
        let (child, parent) = match text.split_once("->") {
            Some((child, parent)) => (child, Some(ColumnName::parse(parent)?)),
            None => (text, None),
        };
        Some(Via { child: ColumnName::parse(child)?, parent })
    }
}

impl ColumnName {
    fn parse(text: &str) -> Option<ColumnName> {
        let parts: Vec<_> = text.split('.').map(str::trim).collect();
        let (column, table) = parts.split_last()?;
        let is_whole = matches!(table.len(), 1 | 2) && parts.iter().all(|part| !part.is_empty() && !part.contains('>'));
        is_whole.then(|| ColumnName { table: Glob::any_case(&table.join(".")), column: (*column).to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    fn refusal(keys: &str) -> String {
        Config::parse(&format!("[[tenant]]\n{keys}")).unwrap_err().to_string()
    }

    #[test]
    fn only_the_column_is_needed() {
        let config = Config::parse("\u{feff}[[tenant]]\r\ncolumn = 'org_id'\r\n").unwrap();
        let [tenant] = &config.tenants[..] else { panic!("one block") };
        assert_eq!((tenant.column.as_str(), &tenant.tables, tenant.trust_loaded_parents), ("org_id", &None, false));
        assert_eq!((tenant.one_tenant_per, tenant.unanalysed), (OneTenantPer::Statement, Severity::Error));
    }

    #[test]
    fn reads_names_as_people_write_them() {
        let keys = "column = 'a'\nallowed_functions = ['App.Current_Org()']\nvia = ['s.note.task_id->task . id']";
        let config = Config::parse(&format!("[[tenant]]\n{keys}")).unwrap();
        let Tenant { allowed_functions, via, .. } = &config.tenants[0];
        assert_eq!(allowed_functions, &["current_org"]);
        assert_eq!(via[0].child.to_string(), "s.note.task_id");
        assert_eq!(via[0].parent.as_ref().unwrap().to_string(), "task.id");
    }

    #[test]
    fn a_mistake_is_refused_with_its_line() {
        assert_eq!(refusal("colum = 'a'"), r#"line 2: unknown key "colum"; the nearest is "column""#);
        assert_eq!(refusal("tables = ['a']"), "line 1: [[tenant]] needs a column");
        for (key, start) in [
            ("one_tenant_per = 'tests'", r#"line 3: unknown one_tenant_per "tests"; the nearest is "test""#),
            ("unanalysed = 'off'", r#"line 3: unknown unanalysed "off""#),
            ("trust_loaded_parents = 'yes'", "line 3: trust_loaded_parents must be true or false"),
            ("tables = 'task'", "line 3: tables must be a list of strings"),
            ("tables = []", "line 3: tables is empty"),
            ("except = [' ']", "line 3: except has a blank name"),
            ("via = ['note']", "line 3: via takes"),
            ("via = ['note.task_id -> task']", "line 3: via takes"),
            ("via = ['note.task_id => task.id']", "line 3: via takes"),
        ] {
            let refusal = refusal(&format!("column = 'a'\n{key}"));
            assert!(refusal.starts_with(start), "{refusal}");
        }
    }
}
