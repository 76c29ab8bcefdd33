CREATE TABLE `cycles.bikes.rides` (ride INT64, minutes INT64, day STRING);
CREATE TABLE `cycles.bikes.docks` (dock INT64, day STRING);
CREATE TABLE `cycles.bikes.park` (ride INT64, minutes INT64, day STRING);
