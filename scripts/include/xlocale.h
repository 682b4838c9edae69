/* Empty. conda-forge's PostgreSQL 18 includes this header, which glibc has since merged into locale.h. */
