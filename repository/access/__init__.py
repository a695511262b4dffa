"""Who may do what: certificates, rights, sites and blocks."""
