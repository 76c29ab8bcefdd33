CREATE TABLE {{ params.table }} (id int, km int, seen text);
