station: park
team: leisure
schedule: "@daily"
table: bikes.park
required: [ride]
