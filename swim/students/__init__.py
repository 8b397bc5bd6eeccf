"""What every domain with a simulator for each student shares: records, rosters, guidance and evaluation."""
