-- One row for each model and task. A review rejected before scoring has neither.
create view coverage as
select
    model,
    task,
    count(*) as reviews,
    count(*) filter (status = 'scored') as scored,
    count(*) filter (status = 'scored' and num_triplets = 0) as scored_without_triplets,
    count(*) filter (status = 'empty') as empty,
    count(*) filter (status = 'unsupported_language') as unsupported_language,
    count(*) filter (status = 'rejected') as rejected
from reviews
group by model, task;
