-- As a superuser, with the role's password in the environment: psql -f deploy/init.sql
\getenv password STEER_DB_PASSWORD
CREATE ROLE steer LOGIN PASSWORD :'password';
CREATE DATABASE steer OWNER steer;
\connect steer
CREATE EXTENSION IF NOT EXISTS vector;
