"""What the property test of tenant isolation needs: random statements, and data to try them on."""
