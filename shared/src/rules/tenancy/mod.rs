//! Rules that `[[tenant]]` switches on. The proofs are made in [`crate::tenancy`].

pub(crate) static TENANT_FILTER: &super::Rule = &tenant_filter::RULE;
pub(crate) static UNMATCHED_TENANT_NAME: &super::Rule = &unmatched_tenant_name::RULE;

registry! {
    tenant_filter,
    unmatched_tenant_name,
}
