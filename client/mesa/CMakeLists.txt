target_sources(kiln_report PRIVATE ../report/pairing.cc)
