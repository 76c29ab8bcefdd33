"""`business_date` is the month end that is being closed, whichever day the run is on."""

from warehouse import transaction


def stores(business_date):
    with transaction() as db:
        rows = db.execute("SELECT DISTINCT store FROM mart_sales WHERE day LIKE ?", [f"{business_date:%Y-%m}-%"])
        return sorted(store for (store,) in rows)


def close_store(store, business_date):
    with transaction() as db:
        db.execute(
            "INSERT OR REPLACE INTO ledger "
            "SELECT :month, :store, SUM(cents) FROM mart_sales WHERE store = :store AND day LIKE :month || '-%'",
            {"month": f"{business_date:%Y-%m}", "store": store},
        )
