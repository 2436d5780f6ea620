-- One row for each current review, with or without triplets.
create view reviews as
select * exclude (extra, triplets) from staging.reviews;
