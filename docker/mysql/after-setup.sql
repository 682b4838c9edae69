SELECT query_audit.reset_in('*');
