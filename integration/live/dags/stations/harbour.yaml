station: harbour
team: operations
schedule: "40 3 * * *"
table: bikes.harbour
by_day: true
required: [ride, minutes]
