INSERT INTO closes VALUES ('{{ business_date }}')
