select station, sum(minutes) as minutes from {{ ref('raw_rides') }} group by station
