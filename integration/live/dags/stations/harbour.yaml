station: harbour
team: operations
schedule: "40 3 29 2 *"
table: bikes.harbour
by_day: true
required: [ride, minutes]
