"""Running attempts on other machines: couriers hand out tickets, and workers redeem them at the execution API."""
