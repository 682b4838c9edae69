//! Rules about one statement and the schema that it ran against.

#[macro_use]
mod judge;
mod new_index;
mod scan;
mod sorting;

#[cfg(test)]
mod case;
#[cfg(test)]
mod tests;

registry! {
    implicit_type_conversion,
    find_in_set_usage,
    regexp_instead_of_like,
    like_leading_wildcard,
    case_in_where,
    string_concat_in_where,
    where_function,
    non_sargable_expression,
    or_abuse,
    for_update_without_index,
    dml_without_index,
    composite_index_leading_column,
    missing_where_index,
    full_table_scan,
    join_type_mismatch,
    missing_join_index,
    cartesian_join,
    implicit_join,
    too_many_joins,
    unused_join,
    correlated_subquery,
    subquery_in_dml,
    null_comparison,
    not_in_subquery,
    limit_without_order_by,
    non_deterministic_pagination,
    order_by_rand,
    order_by_limit_without_index,
    missing_order_by_index,
    missing_group_by_index,
    group_by_function,
    filesort,
    temporary_table,
    having_misuse,
    offset_pagination,
    unbounded_result_set,
    large_in_list,
    count_star_without_where,
    count_instead_of_exists,
    window_function_without_partition,
    covering_index_opportunity,
    select_all,
    excessive_column_fetch,
    distinct_misuse,
    union_without_all,
    redundant_filter,
    force_index_hint,
    implicit_columns_insert,
    insert_select_all,
    redundant_index,
    write_amplification,
    range_lock_risk,
    for_update_non_unique,
    for_update_without_timeout,
    insert_on_duplicate_key,
    insert_select_locks_source,
    unparsed_statement,
}
