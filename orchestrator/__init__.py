"""What the events mean: rules, projections, operations and the interfaces to them."""
